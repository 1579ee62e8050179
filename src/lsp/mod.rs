//! The language server: diagnostics, hovers and quick fixes, over standard input and output.
//!
//! One thread owns the documents and answers at once from their last results, while the [`checker`]
//! works.

mod actions;
mod checker;
mod position;
mod results;
mod settings;

use std::collections::{BTreeMap, BTreeSet};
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
    CodeActionKind, CodeActionOrCommand, CodeActionParams, CodeActionResponse, Diagnostic,
    DidChangeTextDocumentParams, DidChangeWatchedFilesParams, DidCloseTextDocumentParams,
    DidOpenTextDocumentParams, DidSaveTextDocumentParams, Hover, HoverParams,
    PublishDiagnosticsParams, TextDocumentSyncKind, Uri,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, from_value, json};

use crate::base::files;
use crate::front;
use crate::report::FileReport;
use actions::Actions;
pub(crate) use checker::Setup;
use checker::{Checked, Checker, is_header};
use position::path_of;
use results::{Names, Results};
use settings::Configs;

/// Configurations, baselines and compilation databases are among these.
const WATCHED: &str = "**/*.{toml,json}";

/// How the client left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    AfterShutdown,
    Abrupt,
}

/// A kernel file or a header that the editor has open.
struct Document {
    uri: Uri,
    version: i32,
    text: String,
    checked: Option<Checked>,
    results: Option<Results>,
}

impl Document {
    fn reports(&self) -> impl Iterator<Item = &FileReport> {
        let outcome = self.checked.iter().map(|checked| &checked.outcome);
        outcome.flat_map(|it| [&it.report].into_iter().chain(&it.includer))
    }
}

struct Server {
    connection: Connection,
    checker: Checker,
    documents: BTreeMap<PathBuf, Document>,
    configs: Configs,
    ending: Ending,
}

/// Serves one client until it leaves.
pub(crate) fn serve(setup: Setup) -> Result<Ending, Box<dyn std::error::Error>> {
    let checker = Checker::new(setup)?;
    let (connection, threads) = Connection::stdio();
    let (id, client) = connection.initialize_start()?;
    connection.initialize_finish(id, introduction())?;
    let configs = Configs::new(&client, checker.setup.config.as_deref());
    let server =
        Server { connection, checker, documents: BTreeMap::new(), configs, ending: Ending::Abrupt };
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
                self.checker.start(
                    path,
                    document.version,
                    document.text.clone(),
                    self.configs.unsaved(),
                );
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
                std::mem::take(&mut self.documents).keys().for_each(|it| self.checker.forget(it));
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
                from_value(params).map(|params| self.changed_on_disk(params))
            }
            _ => Ok(()),
        };
        if let Err(error) = handled {
            eprintln!("racefree: ignored an invalid {method}: {error}");
        }
    }

    fn open(&mut self, params: DidOpenTextDocumentParams) {
        let item = params.text_document;
        let Some(path) = path_of(&item.uri) else { return };
        if self.configs.is_config(&path) {
            self.update_config(&path, item.uri, Some(item.text));
        } else if front::for_path(&path).is_some() || is_header(&path) {
            self.checker.request(&path);
            let (uri, version, text) = (item.uri, item.version, item.text);
            self.documents
                .insert(path, Document { uri, version, text, checked: None, results: None });
        }
    }

    fn change(&mut self, mut params: DidChangeTextDocumentParams) {
        let Some(path) = path_of(&params.text_document.uri) else { return };
        let Some(change) = params.content_changes.pop() else { return };
        if self.configs.is_config(&path) {
            return self.update_config(&path, params.text_document.uri, Some(change.text));
        }
        let Some(document) = self.documents.get_mut(&path) else { return };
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
        let saved = files::located(&path);
        for (header, document) in &self.documents {
            let includer = document.checked.as_ref().and_then(|it| it.outcome.includer.as_ref());
            if includer.is_some_and(|it| Path::new(&it.file) == saved) {
                self.checker.request(header);
            }
        }
        if self.documents.contains_key(&path) {
            self.checker.request(&path);
        }
    }

    fn close(&mut self, params: DidCloseTextDocumentParams) {
        let Some(path) = path_of(&params.text_document.uri) else { return };
        if self.configs.is_config(&path) {
            return self.update_config(&path, params.text_document.uri, None);
        }
        let touched = self.touched_by(&path);
        if self.documents.remove(&path).is_none() {
            return;
        }
        self.checker.forget(&path);
        self.publish(params.text_document.uri, Vec::new(), None);
        touched.iter().for_each(|other| self.show(other));
    }

    fn update_config(&mut self, path: &Path, uri: Uri, text: Option<String>) {
        if self.configs.update(path, uri, text) {
            self.check_all();
        }
    }

    fn changed_on_disk(&mut self, params: DidChangeWatchedFilesParams) {
        let checked = self.documents.values().flat_map(|document| &document.checked);
        let in_use: Vec<&PathBuf> = checked.flat_map(|it| &it.outcome.other_settings).collect();
        let is_setting = |path: PathBuf| {
            self.configs.is_config(&path)
                || path.ends_with("compile_commands.json")
                || in_use.contains(&&files::located(&path))
        };
        if params.changes.iter().filter_map(|change| path_of(&change.uri)).any(is_setting) {
            self.check_all();
        }
    }

    fn check_all(&mut self) {
        self.documents.keys().for_each(|path| self.checker.request(path));
    }

    fn accept(&mut self, checked: Checked) {
        let Some(checked) = self.checker.finish(checked) else { return };
        let path = checked.path.clone();
        let mut touched = self.touched_by(&path);
        let Some(document) = self.documents.get_mut(&path) else { return };
        document.checked = Some(checked);
        touched.append(&mut self.touched_by(&path));
        self.show(&path);
        touched.iter().for_each(|other| self.show(other));
    }

    /// The other documents in which this one's reports show a finding.
    fn touched_by(&self, path: &Path) -> BTreeSet<PathBuf> {
        let reports = || self.documents.get(path).into_iter().flat_map(Document::reports);
        let is_touched = |other: &&PathBuf| {
            let names = Names::of(other);
            reports().any(|report| names.are_in(report))
        };
        self.documents.keys().filter(|other| *other != path).filter(is_touched).cloned().collect()
    }

    /// Publishes all that the latest reports say of a document, once it has been checked itself.
    fn show(&mut self, path: &Path) {
        let Some(Document { uri, version, checked: Some(checked), .. }) = self.documents.get(path)
        else {
            return;
        };
        let own = &checked.outcome.report;
        let all = self.documents.values().flat_map(Document::reports);
        let others: Vec<&FileReport> = all.filter(|it| !std::ptr::eq(*it, own)).collect();
        let results = Results::new(path, uri, checked.text.clone(), own, &others);
        // Editors drop diagnostics of an old version, but those of the last save are better than
        // none.
        let version = Some(*version).filter(|&version| version == checked.version);
        self.publish(uri.clone(), results.diagnostics(), version);
        self.documents.entry(path.to_owned()).and_modify(|it| it.results = Some(results));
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

    /// A fix holds only for the very text that was checked.
    fn quick_fixes(&self, params: CodeActionParams) -> CodeActionResponse {
        let wanted =
            params.context.only.is_none_or(|kinds| kinds.contains(&CodeActionKind::QUICKFIX));
        match self.document(&params.text_document.uri) {
            Some(Document {
                uri, text, checked: Some(checked), results: Some(results), ..
            }) if wanted && *text == checked.text => {
                let Checked { path, outcome, .. } = checked;
                let target = &|| self.configs.target(path, outcome.config.as_deref());
                let actions = Actions { path, uri, report: &outcome.report, results, target };
                actions.at(params.range).into_iter().map(CodeActionOrCommand::CodeAction).collect()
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
