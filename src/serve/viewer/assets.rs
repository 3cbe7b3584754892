//! The page, as `scripts/web build` makes it from `web/src`.

macro_rules! built {
    ($name:literal) => {
        include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/web/dist/", $name))
    };
}

/// The URL path, media type and content of each file.
pub const ASSETS: [(&str, &str, &[u8]); 7] = [
    ("/", "text/html; charset=utf-8", built!("index.html")),
    (
        "/app.js",
        "text/javascript; charset=utf-8",
        built!("app.js"),
    ),
    ("/app.css", "text/css; charset=utf-8", built!("app.css")),
    ("/icon.svg", "image/svg+xml", built!("icon.svg")),
    ("/text.woff2", "font/woff2", built!("text.woff2")),
    ("/code.woff2", "font/woff2", built!("code.woff2")),
    (
        "/licenses.txt",
        "text/plain; charset=utf-8",
        built!("licenses.txt"),
    ),
];
