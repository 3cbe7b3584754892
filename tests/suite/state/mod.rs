//! The state, through the binary, in a directory and on an S3 server.

mod approvals;
pub mod bucket;
mod compatibility;
mod crashes;
mod editing;
mod estate;
mod growth;
mod identities;
mod locks;
mod log;
mod logins;
mod outages;
mod printing;
mod readers_file;
mod roles;
mod s3;
mod sealing;
mod tampering;

/// Runs each of these functions, which take a `Store`, as one test for each store.
macro_rules! on_both_stores {
    ($($(#[$attribute:meta])* $test:ident),* $(,)?) => {$(
        mod $test {
            use crate::state::estate::Store;

            #[test]
            $(#[$attribute])*
            fn in_a_directory() {
                super::$test(Store::Directory);
            }

            #[test]
            $(#[$attribute])*
            fn on_s3() {
                super::$test(Store::S3);
            }
        }
    )*};
}
use on_both_stores;
