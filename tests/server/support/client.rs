//! HTTP/1.1 piece by piece, since the tests stop halfway through requests, as no library would.

use std::{
    collections::BTreeMap,
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
};

use serde_json::Value;

pub struct Client<S = TcpStream>(BufReader<S>);

#[derive(Debug)]
pub struct Reply {
    pub code: u16,
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

impl<S: Read + Write> Client<S> {
    pub fn new(stream: S) -> Self {
        Self(BufReader::new(stream))
    }

    pub fn send(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.0.get_mut().write_all(bytes.as_ref()).unwrap();
        self
    }

    pub fn get(&mut self, path: &str) -> Reply {
        self.send(format!("GET {path} HTTP/1.1\r\nHost: hook\r\n\r\n")).reply()
    }

    /// Sends the headers alone. Each of `headers` ends in CRLF.
    pub fn announce(&mut self, path: &str, headers: &str, length: usize) -> &mut Self {
        self.send(format!("POST {path} HTTP/1.1\r\nHost: hook\r\n{headers}Content-Length: {length}\r\n\r\n"))
    }

    pub fn post(&mut self, path: &str, headers: &str, body: impl AsRef<[u8]>) -> Reply {
        self.announce(path, headers, body.as_ref().len()).send(body).reply()
    }

    pub fn post_chunked(&mut self, body: &str) -> Reply {
        self.send("POST /sync HTTP/1.1\r\nHost: hook\r\nTransfer-Encoding: chunked\r\n\r\n");
        for chunk in body.as_bytes().chunks(1000) {
            self.send(format!("{:x}\r\n", chunk.len())).send(chunk).send("\r\n");
        }
        self.send("0\r\n\r\n").reply()
    }

    /// Returns once the server has admitted a request and waits for its body.
    pub fn in_flight(mut self, length: usize) -> Self {
        assert_eq!(self.announce("/sync", "Expect: 100-continue\r\n", length).reply().code, 100);
        self
    }

    pub fn reply(&mut self) -> Reply {
        let mut lines = self.0.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty());
        let code = lines.next().expect("closed without a reply").split(' ').nth(1).unwrap().parse().unwrap();
        let headers: BTreeMap<String, String> =
            lines.map(|line| line.split_once(": ").map(|(name, value)| (name.into(), value.into())).unwrap()).collect();
        let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
        self.0.read_exact(&mut body).unwrap();
        Reply { code, headers, body: String::from_utf8(body).unwrap() }
    }

    /// All that the server sends until it closes the connection.
    pub fn rest(&mut self) -> String {
        let mut rest = String::new();
        self.0.read_to_string(&mut rest).unwrap();
        rest
    }
}

impl Reply {
    #[track_caller]
    pub fn json(&self, code: u16) -> Value {
        assert_eq!(self.code, code, "{self:?}");
        assert_eq!(self.headers["content-type"], "application/json");
        serde_json::from_str(&self.body).unwrap()
    }

    #[track_caller]
    pub fn assert_answered(&self) {
        assert_eq!(self.json(200)["children"][0]["kind"], "Job", "{self:?}");
    }

    #[track_caller]
    pub fn assert_refused(&self, code: u16, cause: &str) {
        assert!(self.json(code)["error"].as_str().unwrap().contains(cause), "no {cause:?} in {self:?}");
    }
}
