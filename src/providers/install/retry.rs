//! Retries requests: decides which failures are transient, and how long to wait between attempts.

use std::error::Error;
use std::io;
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use jiff::Timestamp;
use reqwest::header::RETRY_AFTER;
use reqwest::{Response, StatusCode};
use url::Url;

use super::error::{InstallProblem, RequestError};

const DEFAULT_RETRIES: u32 = 4;
const FIRST_WAIT: Duration = Duration::from_millis(250);
const MAX_BACKOFF: Duration = Duration::from_secs(15);
/// If a server's `Retry-After` is longer than this, the request fails instead.
pub const MAX_RETRY_AFTER: Duration = Duration::from_secs(60);

/// One attempt that failed.
pub struct FailedAttempt {
    problem: InstallProblem,
    /// The minimum wait before the next attempt. `None` if the failure is permanent.
    wait: Option<Duration>,
}

/// Repeats `attempt` while its failure is transient, and tells `notify` of each wait.
pub async fn with_retries<T, F: Future<Output = Result<T, FailedAttempt>>>(
    retries: Option<u32>,
    notify: impl Fn(&InstallProblem, Duration),
    attempt: impl FnMut() -> F,
) -> Result<T, InstallProblem> {
    let backoff = ExponentialBuilder::new()
        .with_min_delay(FIRST_WAIT)
        .with_max_delay(MAX_BACKOFF)
        .with_max_times(retries.unwrap_or(DEFAULT_RETRIES) as usize)
        .with_jitter();
    let outcome = (attempt.retry(backoff))
        .adjust(|failure: &FailedAttempt, backoff| Some(backoff?.max(failure.wait?)))
        .notify(|failure: &FailedAttempt, wait| notify(&failure.problem, wait));
    outcome.await.map_err(|failure| failure.problem)
}

impl FailedAttempt {
    /// The connection could not be made, or it broke.
    pub fn of_transport(url: &Url, error: reqwest::Error) -> FailedAttempt {
        let is_final = error.is_builder() || error.is_connect() && is_tls_refusal(&error);
        FailedAttempt {
            problem: InstallProblem::request(url, RequestError::Transport(error.without_url())),
            wait: (!is_final).then_some(Duration::ZERO),
        }
    }

    pub fn of_status(response: &Response) -> FailedAttempt {
        let (url, status) = (response.url(), response.status());
        let is_transient = match status {
            StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS => true,
            StatusCode::NOT_IMPLEMENTED => false,
            _ => status.is_server_error(),
        };
        match is_transient.then(|| retry_after(response).unwrap_or_default()) {
            Some(wait) if wait > MAX_RETRY_AFTER => {
                InstallProblem::request(url, RequestError::WaitTooLong { status, wait }).into()
            }
            wait => FailedAttempt {
                problem: InstallProblem::request(url, RequestError::Status(status)),
                wait,
            },
        }
    }
}

impl From<InstallProblem> for FailedAttempt {
    fn from(problem: InstallProblem) -> FailedAttempt {
        FailedAttempt {
            problem,
            wait: None,
        }
    }
}

/// The header holds seconds or a date.
fn retry_after(response: &Response) -> Option<Duration> {
    let text = response.headers().get(RETRY_AFTER)?.to_str().ok()?;
    text.parse().map(Duration::from_secs).ok().or_else(|| {
        let then = jiff::fmt::rfc2822::parse(text).ok()?.timestamp();
        Timestamp::now().duration_until(then).try_into().ok()
    })
}

fn is_tls_refusal(error: &(dyn Error + 'static)) -> bool {
    // `Error::source` skips the error that an `io::Error` wraps, so take that with `get_ref`.
    let inner = match error.downcast_ref::<io::Error>() {
        Some(wrapper) => wrapper
            .get_ref()
            .map(|inner| inner as &(dyn Error + 'static)),
        None => error.source(),
    };
    error.is::<rustls::Error>() || inner.is_some_and(is_tls_refusal)
}

pub fn root_cause(error: &dyn Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
