// Connects VS Code to `racefree lsp`, which does all the work.

import { commands, type ExtensionContext, type LogOutputChannel, window, workspace } from "vscode";
import { LanguageClient } from "vscode-languageclient/node";

import { findProgram } from "./program";

// Files are selected by name, since their language depends on the other extensions installed. The
// server needs the configuration's text, as a quick fix can change it before it is saved.
const FILES = [
  "**/*.{cu,cuh,hip,cl,opencl,comp,hlsl,wgsl,bpl,gbpl}",
  "**/*.{h,hh,hpp,hxx,clh,glsl,hlsli,inc,inl}",
  "**/racefree.toml",
];

let client: LanguageClient | undefined;
/** Starts and stops wait for each other, so that there is never more than one server. */
let lastChange: Promise<void> = Promise.resolve();

export function activate(context: ExtensionContext): Promise<void> {
  const log = window.createOutputChannel("racefree", { log: true });
  const restart = (): Promise<void> => {
    lastChange = lastChange
      .then(stop)
      .then(() => start(log))
      .catch((error: unknown) => void complain(error));
    return lastChange;
  };
  context.subscriptions.push(
    log,
    commands.registerCommand("racefree.restart", restart),
    workspace.onDidGrantWorkspaceTrust(restart),
    workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("racefree")) {
        void restart();
      }
    }),
  );
  return restart();
}

export function deactivate(): Promise<void> {
  return lastChange.then(stop);
}

async function start(log: LogOutputChannel): Promise<void> {
  const settings = workspace.getConfiguration("racefree");
  const { command, cwd } = await findProgram(settings.get<string>("path", ""), {
    folder: workspace.workspaceFolders?.[0]?.uri.fsPath,
    isTrusted: workspace.isTrusted,
  });
  const args = ["lsp", ...settings.get<string[]>("arguments", [])];
  client = new LanguageClient(
    "racefree",
    { command, args, options: { cwd } },
    { documentSelector: FILES.map((pattern) => ({ scheme: "file", pattern })), outputChannel: log },
  );
  await client.start();
}

async function stop(): Promise<void> {
  const old = client;
  client = undefined;
  if (old?.isRunning()) {
    await old.dispose();
  }
}

async function complain(error: unknown): Promise<void> {
  const message = error instanceof Error ? error.message : String(error);
  const choice = await window.showErrorMessage(message, "Open Settings", "Try Again");
  if (choice === "Open Settings") {
    await commands.executeCommand("workbench.action.openSettings", "racefree.path");
  } else if (choice === "Try Again") {
    await commands.executeCommand("racefree.restart");
  }
}
