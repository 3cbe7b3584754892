//! A server on loopback that stands in front of a registry, and answers some requests itself.

use std::sync::Arc;

use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::http::request::Parts;
use axum::response::Response;

pub struct Gate {
    pub host: String,
    _runtime: tokio::runtime::Runtime,
}

impl Gate {
    /// A request that `rule` does not answer goes on to `registry`.
    pub fn before(
        registry: &str,
        rule: impl Fn(&Parts) -> Option<Response> + Send + Sync + 'static,
    ) -> Gate {
        #[expect(deprecated, reason = "the product uses ring too")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        let shared = Arc::new((rule, client, registry.to_owned()));
        let handle = move |request: Request| async move {
            let ((rule, client, registry), (head, body)) = (&*shared, request.into_parts());
            if let Some(answer) = rule(&head) {
                return answer;
            }
            let onward = client.request(head.method, format!("http://{registry}{}", head.uri));
            let onward = onward
                .headers(head.headers)
                .body(to_bytes(body, usize::MAX).await.unwrap());
            Response::from(onward.send().await.unwrap()).map(Body::new)
        };
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        let runtime = builder.worker_threads(1).enable_all().build().unwrap();
        let listener = runtime
            .block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))
            .unwrap();
        let host = listener.local_addr().unwrap().to_string();
        runtime.spawn(axum::serve(listener, axum::Router::new().fallback(handle)).into_future());
        Gate {
            host,
            _runtime: runtime,
        }
    }
}

pub fn answer(status: u16, headers: &[(&str, &str)], body: impl Into<Body>) -> Option<Response> {
    let mut response = Response::builder().status(status);
    for (name, value) in headers {
        response = response.header(*name, *value);
    }
    Some(response.body(body.into()).unwrap())
}

/// Empty if the request has no such header.
pub fn header<'a>(request: &'a Parts, name: &str) -> &'a str {
    (request.headers.get(name)).map_or("", |value| value.to_str().unwrap())
}
