//! Freeing large values.

/// Frees `value` on another thread. That takes a while, and the report need not wait.
pub fn drop_in_background(value: impl Send + 'static) {
    rayon::spawn(move || drop(value));
}
