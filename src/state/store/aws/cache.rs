//! Caches AWS credentials, and renews them before they expire.

use std::time::{Duration, SystemTime};

use aws_credential_types::Credentials;
use tokio::sync::Mutex;

/// Credentials are renewed this long before they expire, or halfway through their life if that is
/// later.
const RENEWAL_MARGIN: Duration = Duration::from_mins(5);
/// Credentials that look expired on arrival, as a wrong clock makes them, are kept this long.
const MIN_CACHE_TIME: Duration = Duration::from_secs(1);

/// Locked during a login, so that concurrent requests share it.
#[derive(Default)]
pub struct CredentialsCache(Mutex<Option<Cached>>);

struct Cached {
    credentials: Credentials,
    /// When to renew. This is wall-clock time, which keeps running while a laptop sleeps.
    renewal: Option<SystemTime>,
}

impl CredentialsCache {
    /// `login` is awaited only if it is needed.
    pub async fn get_or<E>(
        &self,
        login: impl Future<Output = Result<Credentials, E>>,
    ) -> Result<Credentials, E> {
        let is_ahead = |time: Option<SystemTime>| time.is_none_or(|it| SystemTime::now() < it);
        let mut cached = self.0.lock().await;
        if let Some(fresh) = cached.as_ref().filter(|it| is_ahead(it.renewal)) {
            return Ok(fresh.credentials.clone());
        }
        let credentials = match (login.await, &*cached) {
            (Ok(new), _) => new,
            // If an early renewal fails, the old credentials are used. It is tried again when half
            // of their remaining life has passed.
            (Err(_), Some(old)) if is_ahead(old.credentials.expiry()) => old.credentials.clone(),
            (Err(error), _) => return Err(error),
        };
        *cached = Some(Cached {
            renewal: credentials.expiry().map(renewal),
            credentials: credentials.clone(),
        });
        Ok(credentials)
    }
}

fn renewal(expiry: SystemTime) -> SystemTime {
    let now = SystemTime::now();
    match expiry.duration_since(now) {
        Ok(life) => expiry - RENEWAL_MARGIN.min(life / 2),
        Err(_) => now + MIN_CACHE_TIME,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_renewal_may_fail_until_the_credentials_expire() {
        let (now, minute) = (SystemTime::now(), Duration::from_mins(1));
        for (expiry, is_usable) in [(now + minute * 4, true), (now - minute, false)] {
            let cache = CredentialsCache(Mutex::new(Some(Cached {
                credentials: Credentials::new("id", "secret", None, Some(expiry), "test"),
                renewal: Some(expiry - RENEWAL_MARGIN),
            })));
            assert_eq!(cache.get_or(async { Err("down") }).await.is_ok(), is_usable);
        }
    }
}
