//! Which failures of a request may pass, and how long to wait before the next attempt.

use std::error::Error;
use std::io;
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use jiff::Timestamp;
use reqwest::header::RETRY_AFTER;
use reqwest::{Response, StatusCode};
use url::Url;

use super::error::Problem;

const USUAL_RETRIES: u32 = 4;
const FIRST_WAIT: Duration = Duration::from_millis(250);
const LONGEST_BACKOFF: Duration = Duration::from_secs(15);
/// A server that asks for more is not asked again.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(60);

/// One attempt that failed.
pub struct Failure {
    problem: Problem,
    /// The least time until another attempt. `None` if that could not succeed.
    wait: Option<Duration>,
}

/// Repeats `attempt` while it fails in a way that may pass, and tells `notify` of each wait.
pub async fn with_retries<T, F: Future<Output = Result<T, Failure>>>(
    retries: Option<u32>,
    notify: impl Fn(&Problem, Duration),
    attempt: impl FnMut() -> F,
) -> Result<T, Problem> {
    let backoff = ExponentialBuilder::new()
        .with_min_delay(FIRST_WAIT)
        .with_max_delay(LONGEST_BACKOFF)
        .with_max_times(retries.unwrap_or(USUAL_RETRIES) as usize)
        .with_jitter();
    let outcome = (attempt.retry(backoff))
        .adjust(|failure: &Failure, backoff| Some(backoff?.max(failure.wait?)))
        .notify(|failure: &Failure, wait| notify(&failure.problem, wait));
    outcome.await.map_err(|failure| failure.problem)
}

impl Failure {
    /// The connection could not be made, or it broke.
    pub fn of_transport(url: &Url, error: reqwest::Error) -> Failure {
        let is_final = error.is_builder() || error.is_connect() && is_tls_refusal(&error);
        Failure {
            problem: Problem::request(url, root_cause(&error.without_url())),
            wait: (!is_final).then_some(Duration::ZERO),
        }
    }

    pub fn of_status(response: &Response) -> Failure {
        let (url, status) = (response.url(), response.status());
        let may_pass = match status {
            StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS => true,
            StatusCode::NOT_IMPLEMENTED => false,
            _ => status.is_server_error(),
        };
        match may_pass.then(|| retry_after(response).unwrap_or_default()) {
            Some(wait) if wait > LONGEST_RETRY_AFTER => {
                let (asked, limit) = (wait.as_secs(), LONGEST_RETRY_AFTER.as_secs());
                let cause = format!(
                    "{status}; the server asks for a wait of {asked} seconds, and the limit is {limit}"
                );
                Problem::request(url, cause).into()
            }
            wait => Failure {
                problem: Problem::request(url, status),
                wait,
            },
        }
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Failure {
        Failure {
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
    // `source` steps over the error that an `io::Error` wraps.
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
