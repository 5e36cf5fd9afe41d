//! Operators that a profile describes. `layout` finds the sets and claims, `changes` compares
//! them, and `rows` looks each change up in the profile's rows.

mod changes;
mod conditions;
mod layout;
mod operator;
mod rows;
mod steps;
mod undescribed;
