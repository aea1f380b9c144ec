//! Stands before the stand-in and speaks TLS for it, in the three ways of SQL Server. It can also be taken down.

use std::io::{Read, Result, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, Stream};

const TLS_HANDSHAKE: u8 = 0x16;
const PRELOGIN: u8 = 0x12;
const REPLY: u8 = 0x04;
const HEADER: usize = 8;

pub struct Front {
    pub port: u16,
    state: Arc<State>,
}

struct State {
    behind: u16,
    tls: Arc<ServerConfig>,
    is_down: AtomicBool,
    /// What the last login encrypted.
    encrypted: Mutex<&'static str>,
}

impl Front {
    pub fn start(behind: u16, certificate: &Path, key: &Path) -> Front {
        let tls = ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
            .with_protocol_versions(&[&rustls::version::TLS12])
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(
                vec![CertificateDer::from_pem_file(certificate).unwrap()],
                PrivateKeyDer::from_pem_file(key).unwrap(),
            );
        let state = Arc::new(State { behind, tls: tls.unwrap().into(), is_down: false.into(), encrypted: "".into() });
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let front = Front { port: listener.local_addr().unwrap().port(), state: state.clone() };
        std::thread::spawn(move || {
            for client in listener.incoming().flatten().filter(|_| !state.is_down.load(Ordering::SeqCst)) {
                let state = state.clone();
                std::thread::spawn(move || state.serve(client));
            }
        });
        front
    }

    pub fn set_down(&self, is_down: bool) {
        self.state.is_down.store(is_down, Ordering::SeqCst);
    }

    pub fn take_encrypted(&self) -> &'static str {
        std::mem::take(&mut self.state.encrypted.lock().unwrap())
    }
}

impl State {
    fn serve(&self, mut client: TcpStream) -> Result<()> {
        let (mut server, mut first) = (TcpStream::connect(("127.0.0.1", self.behind))?, [0]);
        let mut tls = ServerConnection::new(self.tls.clone()).unwrap();
        client.set_nodelay(true)?;
        client.peek(&mut first)?;
        let encrypted = if first == [TLS_HANDSHAKE] {
            prelogin(&mut Stream::new(&mut tls, &mut client))?;
            "from the start"
        } else {
            let encrypts_all = prelogin(&mut client)?;
            handshake_in_packets(&mut tls, &mut client)?;
            if encrypts_all { "all" } else { "login" }
        };
        server.write_all(&message(&mut Stream::new(&mut tls, &mut client))?)?;
        *self.encrypted.lock().unwrap() = encrypted;
        match encrypted {
            "login" => client.write_all(&message(&mut server)?)?,
            _ => Stream::new(&mut tls, &mut client).write_all(&message(&mut server)?)?,
        }
        loop {
            match encrypted {
                "login" => relay(&mut client, &mut server)?,
                _ => relay(&mut Stream::new(&mut tls, &mut client), &mut server)?,
            }
        }
    }
}

/// Agrees to what the client asks, and tells whether that is to encrypt everything.
fn prelogin(client: &mut (impl Read + Write)) -> Result<bool> {
    let asked = message(client)?.split_off(HEADER);
    let option = asked.chunks(5).find(|option| option[0] == 1).unwrap();
    let encrypts_all = asked[usize::from(u16::from_be_bytes([option[1], option[2]]))] != 0;
    // Two options, each with its offset and length: a version and the encryption.
    client
        .write_all(&packet(REPLY, &[0, 0, 11, 0, 6, 1, 0, 17, 0, 1, 0xff, 16, 0, 0, 0, 0, 0, encrypts_all.into()]))?;
    Ok(encrypts_all)
}

fn handshake_in_packets(tls: &mut ServerConnection, client: &mut TcpStream) -> Result<()> {
    while tls.is_handshaking() {
        tls.read_tls(&mut &message(client)?[HEADER..])?;
        tls.process_new_packets().map_err(std::io::Error::other)?;
        let mut answer = Vec::new();
        while tls.wants_write() {
            tls.write_tls(&mut answer)?;
        }
        if !answer.is_empty() {
            client.write_all(&packet(PRELOGIN, &answer))?;
        }
    }
    Ok(())
}

/// One request and its answer.
fn relay(client: &mut (impl Read + Write), server: &mut TcpStream) -> Result<()> {
    server.write_all(&message(client)?)?;
    client.write_all(&message(server)?)
}

fn packet(kind: u8, body: &[u8]) -> Vec<u8> {
    let [high, low] = u16::try_from(HEADER + body.len()).unwrap().to_be_bytes();
    [&[kind, 1, high, low, 0, 0, 1, 0], body].concat()
}

/// The packets up to one that is marked as the last.
fn message(from: &mut impl Read) -> Result<Vec<u8>> {
    let (mut packets, mut header) = (Vec::new(), [0; HEADER]);
    while header[1] & 1 == 0 {
        from.read_exact(&mut header)?;
        let mut body = vec![0; usize::from(u16::from_be_bytes([header[2], header[3]])) - HEADER];
        from.read_exact(&mut body)?;
        packets.extend(header.into_iter().chain(body));
    }
    Ok(packets)
}
