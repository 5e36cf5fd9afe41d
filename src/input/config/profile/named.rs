//! Enums whose variants a profile names.

macro_rules! named {
    ($(#[$doc:meta])* $type:ident { $($variant:ident = $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $type { $($variant,)* }

        impl $type {
            pub const NAMES: &[(&str, Self)] = &[$(($name, Self::$variant),)*];
        }
    };
}

pub(super) use named;
