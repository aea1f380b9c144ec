//! A command on a pseudo-terminal, as a person runs it.

use std::fs::File;
use std::io::{Read, Write};
use std::process::Stdio;

use super::Machine;

impl Machine {
    /// What a command prints when its output is a terminal. It must fit in the terminal's buffer.
    pub fn screen(&self, args: &[&str]) -> String {
        let pty = nix::pty::openpty(None, None).unwrap();
        let mut line = File::from(pty.slave);
        assert!(self.command(args).stdout(line.try_clone().unwrap()).status().unwrap().success());
        line.write_all(&[0]).unwrap();
        String::from_utf8(up_to_mark(File::from(pty.master))).unwrap()
    }

    /// Types `keys` at a command. Gives whether it succeeded, and its standard error and then its output.
    pub fn on_terminal(&self, args: &[&str], keys: &str) -> (bool, String) {
        let pty = nix::pty::openpty(None, None).unwrap();
        let (mut screen, mut line) = (File::from(pty.master), File::from(pty.slave));
        let mut command = self.command(args);
        command.stdin(line.try_clone().unwrap()).stderr(line.try_clone().unwrap()).stdout(Stdio::piped());
        screen.write_all(keys.as_bytes()).unwrap();
        let reader = std::thread::spawn(move || up_to_mark(screen));
        let output = command.output().unwrap();
        // Children of other tests may inherit the terminal and keep it open, so its end is marked and not awaited.
        line.write_all(&[0]).unwrap();
        let shown = [reader.join().unwrap(), output.stdout].concat();
        (output.status.success(), String::from_utf8_lossy(&shown).into_owned())
    }
}

fn up_to_mark(mut screen: File) -> Vec<u8> {
    let (mut shown, mut byte) = (Vec::new(), [0]);
    while screen.read_exact(&mut byte).is_ok() && byte != [0] {
        shown.extend(byte);
    }
    shown
}
