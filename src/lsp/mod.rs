//! The language server: diagnostics, hovers and quick fixes, over standard input and output.
//!
//! One thread owns the documents and answers at once from their last results, while the [`checker`]
//! works.

mod checker;
mod position;
mod results;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use lsp_types::notification::{
    DidChangeTextDocument, DidChangeWatchedFiles, DidCloseTextDocument, DidOpenTextDocument,
    DidSaveTextDocument, Exit, Notification as _, PublishDiagnostics,
};
use lsp_types::request::{
    CodeActionRequest, HoverRequest, RegisterCapability, Request as _, Shutdown,
};
use lsp_types::{
    CodeActionKind, CodeActionParams, CodeActionResponse, Diagnostic, DidChangeTextDocumentParams,
    DidCloseTextDocumentParams, DidOpenTextDocumentParams, DidSaveTextDocumentParams, Hover,
    HoverParams, PublishDiagnosticsParams, TextDocumentSyncKind, Uri,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, from_value, json};

use crate::front;
pub(crate) use checker::Setup;
use checker::{Checked, Checker};
use position::path_of;
use results::Results;

/// Files whose change on disk can change any result.
const WATCHED: &str = "**/{racefree.toml,compile_commands.json}";

/// How the client left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    AfterShutdown,
    Abrupt,
}

/// A kernel file that the editor has open.
struct Document {
    uri: Uri,
    version: i32,
    text: String,
    results: Option<Results>,
}

struct Server {
    connection: Connection,
    checker: Checker,
    documents: HashMap<PathBuf, Document>,
    ending: Ending,
}

/// Serves one client until it leaves.
pub(crate) fn serve(setup: Setup) -> Result<Ending, Box<dyn std::error::Error>> {
    let checker = Checker::new(setup)?;
    let (connection, threads) = Connection::stdio();
    let (id, client) = connection.initialize_start()?;
    connection.initialize_finish(id, introduction())?;
    let server = Server { connection, checker, documents: HashMap::new(), ending: Ending::Abrupt };
    if client["capabilities"]["workspace"]["didChangeWatchedFiles"]["dynamicRegistration"] == true {
        server.watch_settings();
    }
    let ending = server.run();
    threads.join()?;
    Ok(ending)
}

fn introduction() -> Value {
    json!({
        "serverInfo": {"name": "racefree", "version": env!("CARGO_PKG_VERSION")},
        "capabilities": {
            "positionEncoding": "utf-16",
            "textDocumentSync": {
                "openClose": true,
                "change": TextDocumentSyncKind::FULL,
                "save": {"includeText": false},
            },
            "hoverProvider": true,
            "codeActionProvider": {"codeActionKinds": [CodeActionKind::QUICKFIX]},
        },
    })
}

impl Server {
    fn run(mut self) -> Ending {
        loop {
            let overdue = self.checker.overdue();
            crossbeam_channel::select_biased! {
                recv(self.connection.receiver) -> message => match message {
                    Err(_) => break,
                    Ok(Message::Notification(notice)) if notice.method == Exit::METHOD => break,
                    Ok(Message::Notification(notice)) => self.notice(notice),
                    Ok(Message::Request(request)) => self.answer(request),
                    Ok(Message::Response(_)) => {}
                },
                recv(self.checker.finished) -> checked => {
                    self.accept(checked.expect("the checker holds a sender"));
                }
                recv(overdue) -> _ => self.checker.give_up(),
            }
            if let Some(path) = self.checker.next() {
                let document = &self.documents[&path];
                self.checker.start(path, document.version, document.text.clone());
            }
        }
        self.checker.stop();
        self.ending
    }

    /// If the client has gone, the end of its input ends the loop.
    fn send(&self, message: impl Into<Message>) {
        let _ = self.connection.sender.send(message.into());
    }

    fn watch_settings(&self) {
        let options = json!({"watchers": [{"globPattern": WATCHED}]});
        let watch = json!({
            "id": "settings",
            "method": DidChangeWatchedFiles::METHOD,
            "registerOptions": options,
        });
        self.send(Request::new(
            0.into(),
            RegisterCapability::METHOD.into(),
            json!({"registrations": [watch]}),
        ));
    }

    fn answer(&mut self, request: Request) {
        let refuse = |id, code: ErrorCode, reason| Response::new_err(id, code as i32, reason);
        let response = match request.method.as_str() {
            _ if self.ending == Ending::AfterShutdown => {
                refuse(request.id, ErrorCode::InvalidRequest, "the server has shut down".to_owned())
            }
            Shutdown::METHOD => {
                self.ending = Ending::AfterShutdown;
                self.documents.drain().for_each(|(path, _)| self.checker.forget(&path));
                Response::new_ok(request.id, ())
            }
            HoverRequest::METHOD => respond(request, |params| self.hover(params)),
            CodeActionRequest::METHOD => respond(request, |params| self.quick_fixes(params)),
            other => refuse(
                request.id,
                ErrorCode::MethodNotFound,
                format!("racefree has no method `{other}`"),
            ),
        };
        self.send(response);
    }

    fn notice(&mut self, Notification { method, params }: Notification) {
        let handled = match method.as_str() {
            DidOpenTextDocument::METHOD => from_value(params).map(|params| self.open(params)),
            DidChangeTextDocument::METHOD => from_value(params).map(|params| self.change(params)),
            DidSaveTextDocument::METHOD => from_value(params).map(|params| self.save(params)),
            DidCloseTextDocument::METHOD => from_value(params).map(|params| self.close(params)),
            DidChangeWatchedFiles::METHOD => {
                self.check_all();
                Ok(())
            }
            _ => Ok(()),
        };
        if let Err(error) = handled {
            eprintln!("racefree: ignored an invalid {method}: {error}");
        }
    }

    fn open(&mut self, params: DidOpenTextDocumentParams) {
        let item = params.text_document;
        let Some(path) = path_of(&item.uri).filter(|path| front::for_path(path).is_some()) else {
            return;
        };
        self.checker.request(&path);
        self.documents.insert(
            path,
            Document { uri: item.uri, version: item.version, text: item.text, results: None },
        );
    }

    fn change(&mut self, mut params: DidChangeTextDocumentParams) {
        let Some(path) = path_of(&params.text_document.uri) else { return };
        let Some(document) = self.documents.get_mut(&path) else { return };
        let Some(change) = params.content_changes.pop() else { return };
        document.version = params.text_document.version;
        document.text = change.text;
        if front::for_path(&path).is_some_and(|it| !it.files().is_compiled) {
            self.checker.request(&path);
        }
    }

    /// A file that is no kernel file may be a header or a configuration of any that is.
    fn save(&mut self, params: DidSaveTextDocumentParams) {
        let Some(path) = path_of(&params.text_document.uri) else { return };
        if front::for_path(&path).is_none() || front::is_header(&path) {
            self.check_all();
        }
        if self.documents.contains_key(&path) {
            self.checker.request(&path);
        }
    }

    fn close(&mut self, params: DidCloseTextDocumentParams) {
        let Some(path) = path_of(&params.text_document.uri) else { return };
        if self.documents.remove(&path).is_none() {
            return;
        }
        self.checker.forget(&path);
        self.publish(params.text_document.uri, Vec::new(), None);
    }

    fn check_all(&mut self) {
        self.documents.keys().for_each(|path| self.checker.request(path));
    }

    fn accept(&mut self, checked: Checked) {
        let Some(Checked { path, version, text, report, .. }) = self.checker.finish(checked) else {
            return;
        };
        let Some(document) = self.documents.get_mut(&path) else { return };
        let results = document.results.insert(Results::new(&path, &document.uri, text, &report));
        // Editors drop diagnostics of an old version, but those of the last save are better than
        // none.
        let version = Some(version).filter(|&version| version == document.version);
        let (uri, diagnostics) = (document.uri.clone(), results.diagnostics());
        self.publish(uri, diagnostics, version);
    }

    fn publish(&self, uri: Uri, diagnostics: Vec<Diagnostic>, version: Option<i32>) {
        let params = PublishDiagnosticsParams { uri, diagnostics, version };
        self.send(Notification::new(PublishDiagnostics::METHOD.into(), params));
    }

    fn document(&self, uri: &Uri) -> Option<&Document> {
        self.documents.get::<Path>(&path_of(uri)?)
    }

    fn hover(&self, params: HoverParams) -> Option<Hover> {
        let at = params.text_document_position_params;
        let document = self.document(&at.text_document.uri)?;
        document.results.as_ref()?.hover(at.position, &document.text)
    }

    fn quick_fixes(&self, params: CodeActionParams) -> CodeActionResponse {
        let wanted =
            params.context.only.is_none_or(|kinds| kinds.contains(&CodeActionKind::QUICKFIX));
        match self.document(&params.text_document.uri) {
            Some(Document { text, results: Some(results), .. }) if wanted => {
                results.quick_fixes(params.range, text)
            }
            _ => Vec::new(),
        }
    }
}

fn respond<P: DeserializeOwned, R: Serialize>(
    request: Request,
    handle: impl FnOnce(P) -> R,
) -> Response {
    match from_value(request.params) {
        Ok(params) => Response::new_ok(request.id, handle(params)),
        Err(error) => {
            Response::new_err(request.id, ErrorCode::InvalidParams as i32, error.to_string())
        }
    }
}
