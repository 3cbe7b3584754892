//! A TCP relay that can hold all traffic back, as a network does that drops packets.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex};
use std::thread::spawn;

pub struct Relay {
    pub url: String,
    gate: Arc<Gate>,
}

#[derive(Default)]
struct Gate {
    is_closed: Mutex<bool>,
    moved: Condvar,
}

impl Relay {
    pub fn to(url: &str) -> Relay {
        let target = url.strip_prefix("https://").unwrap().to_owned();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay = Relay {
            url: format!("https://{}", listener.local_addr().unwrap()),
            gate: Arc::default(),
        };
        let gate = relay.gate.clone();
        spawn(move || {
            for near in listener.incoming().flatten() {
                let Ok(far) = TcpStream::connect(&target) else {
                    continue;
                };
                let back = (far.try_clone().unwrap(), near.try_clone().unwrap());
                for (from, to) in [(near, far), back] {
                    let gate = gate.clone();
                    spawn(move || gate.carry(from, to));
                }
            }
        });
        relay
    }

    pub fn hold(&self, is_closed: bool) {
        *self.gate.is_closed.lock().unwrap() = is_closed;
        self.gate.moved.notify_all();
    }
}

impl Gate {
    fn carry(&self, mut from: TcpStream, mut to: TcpStream) {
        let mut buffer = [0; 16 << 10];
        loop {
            let count = from.read(&mut buffer).unwrap_or(0);
            drop((self.moved).wait_while(self.is_closed.lock().unwrap(), |is_closed| *is_closed));
            if count == 0 || to.write_all(&buffer[..count]).is_err() {
                let _ = to.shutdown(Shutdown::Both);
                return;
            }
        }
    }
}
