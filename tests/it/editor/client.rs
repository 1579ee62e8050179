//! The editor's end of the protocol. The benchmark uses it too.

use std::io::BufReader;
use std::process::{Child, ChildStdout, Command, Stdio};

use lsp_server::{Message, Notification, Request, ResponseError};
use serde_json::{Value, json};

pub struct Client {
    pub server: Child,
    output: BufReader<ChildStdout>,
    requests: i32,
}

impl Client {
    /// Starts a server, and greets it.
    pub fn start(command: &mut Command) -> Client {
        let mut server = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("the server starts");
        let mut client =
            Client { output: BufReader::new(server.stdout.take().unwrap()), server, requests: 0 };
        let capabilities =
            json!({"workspace": {"workspaceEdit": {"resourceOperations": ["create"]}}});
        let greeting = client.request("initialize", json!({"capabilities": capabilities})).unwrap();
        assert_eq!(greeting["serverInfo"]["name"], "racefree");
        client.notify("initialized", json!({}));
        client
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(Notification::new(method.into(), params).into());
    }

    /// The answer must be the next message.
    pub fn request(&mut self, method: &str, params: Value) -> Result<Value, ResponseError> {
        self.requests += 1;
        self.send(Request::new(self.requests.into(), method.into(), params).into());
        match self.receive() {
            Message::Response(response) if response.id == self.requests.into() => {
                response.response_result
            }
            other => panic!("expected the answer to {method}, but got {other:?}"),
        }
    }

    pub fn open(&mut self, uri: &str, text: &str) {
        let document = json!({"uri": uri, "languageId": "", "version": 0, "text": text});
        self.notify("textDocument/didOpen", json!({"textDocument": document}));
    }

    pub fn change(&mut self, uri: &str, version: usize, text: &str) {
        let document = json!({"uri": uri, "version": version});
        let params = json!({"textDocument": document, "contentChanges": [{"text": text}]});
        self.notify("textDocument/didChange", params);
    }

    /// The next message, which must publish diagnostics.
    pub fn published(&mut self) -> Value {
        match self.receive() {
            Message::Notification(message)
                if message.method == "textDocument/publishDiagnostics" =>
            {
                message.params
            }
            other => panic!("expected diagnostics, but got {other:?}"),
        }
    }

    pub fn stop(mut self) {
        self.request("shutdown", Value::Null).unwrap();
        self.notify("exit", Value::Null);
        assert!(self.server.wait().unwrap().success());
    }

    fn send(&mut self, message: Message) {
        message.write(self.server.stdin.as_mut().unwrap()).unwrap();
    }

    fn receive(&mut self) -> Message {
        Message::read(&mut self.output).unwrap().expect("the server is still there")
    }
}
