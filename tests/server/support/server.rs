//! A running `terrace serve`, and its log.

use std::{
    io::{BufRead, BufReader},
    net::{SocketAddr, TcpStream},
    process::{Child, Command, Stdio},
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    thread,
};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::{Client, PATIENCE, Reply, terrace};

pub struct Server {
    pub address: SocketAddr,
    process: Child,
    lines: Receiver<String>,
    log: Vec<Value>,
}

impl Server {
    pub fn command() -> Command {
        let mut command = terrace();
        command.args(["serve", "--listen", "127.0.0.1:0"]);
        command
    }

    pub fn start(flags: &[&str]) -> Self {
        Self::spawn(Self::command().args(flags))
    }

    pub fn spawn(command: &mut Command) -> Self {
        let mut process = command.stderr(Stdio::piped()).spawn().unwrap();
        let stderr = BufReader::new(process.stderr.take().unwrap());
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || stderr.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        let mut server = Self { address: ([127, 0, 0, 1], 0).into(), process, lines, log: Vec::new() };
        server.address = server.await_log("listening")["address"].as_str().unwrap().parse().unwrap();
        server
    }

    pub fn socket(&self) -> TcpStream {
        let socket = TcpStream::connect(self.address).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        socket
    }

    pub fn connect(&self) -> Client {
        Client::new(self.socket())
    }

    pub fn get(&self, path: &str) -> Reply {
        self.connect().get(path)
    }

    pub fn post(&self, path: &str, body: impl AsRef<[u8]>) -> Reply {
        self.connect().post(path, "", body)
    }

    /// The next line with this message.
    pub fn await_log(&mut self, message: &str) -> Value {
        loop {
            let line = self.next_line().unwrap_or_else(|| panic!("no {message:?} in {:?}", self.log));
            if line["message"] == message {
                return line;
            }
        }
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process), signal).unwrap();
    }

    /// Waits for a clean exit, and gives the whole log.
    pub fn await_exit(mut self) -> Vec<Value> {
        while self.next_line().is_some() {}
        assert!(self.process.wait().unwrap().success(), "{:?}", self.log);
        std::mem::take(&mut self.log)
    }

    pub fn stop(self) -> Vec<Value> {
        self.signal(Signal::TERM);
        self.await_exit()
    }

    fn next_line(&mut self) -> Option<Value> {
        let line = match self.lines.recv_timeout(PATIENCE) {
            Ok(line) => line,
            Err(RecvTimeoutError::Disconnected) => return None,
            Err(RecvTimeoutError::Timeout) => panic!("the server is silent after {:?}", self.log),
        };
        self.log.push(serde_json::from_str(&line).unwrap_or_else(|_| panic!("not JSON: {line}")));
        self.log.last().cloned()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
