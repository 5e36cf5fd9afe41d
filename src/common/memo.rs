//! Remembers a value for each key, across threads.

use std::collections::HashMap;
use std::convert::Infallible;

use parking_lot::Mutex;

/// A map that computes the value of a key when it is first asked for.
pub struct Memo<K, V>(Mutex<HashMap<K, V>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: std::hash::Hash + Eq + Clone, V: Clone> Memo<K, V> {
    pub fn get(&self, key: &K, make: impl FnOnce() -> V) -> V {
        let Ok(value) = self.try_get(key, || Ok::<_, Infallible>(make()));
        value
    }

    pub fn try_get<E>(&self, key: &K, make: impl FnOnce() -> Result<V, E>) -> Result<V, E> {
        if let Some(known) = self.0.lock().get(key) {
            return Ok(known.clone());
        }
        make().inspect(|value| drop(self.0.lock().insert(key.clone(), value.clone())))
    }

    /// Threads that ask at the same time get clones of one value.
    pub fn get_or_default(&self, key: &K) -> V
    where
        V: Default,
    {
        self.0.lock().entry(key.clone()).or_default().clone()
    }

    pub fn forget(&self, key: &K) {
        self.0.lock().remove(key);
    }
}
