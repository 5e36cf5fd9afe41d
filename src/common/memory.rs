//! Freeing large values.

/// Frees `value` on another thread. Every file and node takes a while, and the report need not wait.
pub fn drop_in_background(value: impl Send + 'static) {
    rayon::spawn(move || drop(value));
}
