//! The network between a machine and its database.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Fault {
    #[default]
    None,
    /// Connections stay open, and nothing gets through.
    Silent,
    /// The database takes a commit, and the connection breaks before it can say so.
    LosesCommitReply,
}

#[derive(Default)]
struct State {
    fault: Fault,
    bytes_sent: usize,
}

pub struct Relay {
    pub port: u16,
    state: Arc<Mutex<State>>,
}

impl Relay {
    pub fn to(port: u16) -> Relay {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay = Relay { port: listener.local_addr().unwrap().port(), state: Arc::default() };
        let state = relay.state.clone();
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let server = TcpStream::connect(("127.0.0.1", port)).unwrap();
                for (from, to, is_request) in [(&client, &server, true), (&server, &client, false)] {
                    let (from, to, state) = (from.try_clone().unwrap(), to.try_clone().unwrap(), state.clone());
                    std::thread::spawn(move || carry(from, to, is_request, &state));
                }
            }
        });
        relay
    }

    pub fn set(&self, fault: Fault) {
        self.state.lock().unwrap().fault = fault;
    }

    /// What its clients have tried to send.
    pub fn bytes_sent(&self) -> usize {
        self.state.lock().unwrap().bytes_sent
    }
}

fn carry(mut from: TcpStream, mut to: TcpStream, is_request: bool, state: &Mutex<State>) {
    to.set_nodelay(true).ok();
    let mut buffer = [0; 16384];
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        let (bytes, mut state) = (&buffer[..length], state.lock().unwrap());
        state.bytes_sent += if is_request { length } else { 0 };
        let fault = state.fault;
        drop(state);
        match fault {
            Fault::Silent => {}
            Fault::LosesCommitReply if !is_request && bytes.windows(7).any(|part| part == b"COMMIT\0") => break,
            _ => drop(to.write_all(bytes)),
        }
    }
    to.shutdown(Shutdown::Both).ok();
}
