//! Servers that run beside a test: their processes, their certificates, and waiting for them.

use std::fs::File;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use rustls::pki_types::CertificateDer;

use super::Scratch;

/// A child process that is killed when it is dropped.
pub struct Process(pub Child);

impl Process {
    pub fn start(command: &mut Command, log: PathBuf) -> Process {
        let log = File::create(log).unwrap();
        Process(
            command
                .stdout(log.try_clone().unwrap())
                .stderr(log)
                .spawn()
                .unwrap(),
        )
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Polls until `attempt` succeeds. After 90 seconds it panics with the last error.
#[track_caller]
pub fn eventually<T>(mut attempt: impl FnMut() -> Result<T, String>) -> T {
    let deadline = Instant::now() + Duration::from_secs(90);
    loop {
        match attempt() {
            Ok(value) => return value,
            Err(why) => assert!(Instant::now() < deadline, "{why}"),
        }
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// Writes `tls.crt` and `tls.key`.
pub fn issue_certificate(scratch: &Scratch) -> CertificateDer<'static> {
    let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    scratch.write("tls.crt", issued.cert.pem());
    scratch.write("tls.key", issued.signing_key.serialize_pem());
    issued.cert.der().clone()
}
