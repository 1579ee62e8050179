// Decides which program to run as the language server, and checks that it runs.

import { execFile } from "node:child_process";
import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";
import { promisify } from "node:util";

export interface Workspace {
  /** Its first folder, if it has one. */
  folder: string | undefined;
  isTrusted: boolean;
}

export interface Program {
  command: string;
  cwd: string;
}

const PATIENCE_MS = 30_000;

/** Throws an error whose message tells the user what to do. */
export async function findProgram(setting: string, workspace: Workspace): Promise<Program> {
  const program = locate(setting.trim() || "racefree", workspace);
  try {
    await promisify(execFile)(program.command, ["--version"], { cwd: program.cwd, timeout: PATIENCE_MS });
    return program;
  } catch (cause) {
    const { code, message } = cause as NodeJS.ErrnoException;
    const problem = code === "ENOENT" ? "was not found" : `does not run (${message.trim()})`;
    throw new Error(
      `The program "${program.command}" ${problem}. Install racefree, or set racefree.path to where it is.`,
      { cause },
    );
  }
}

// The user's own settings apply in an untrusted workspace too. So no relative path may lead into
// one, whether it is the program's or in an argument such as `--clang`.
function locate(setting: string, { folder, isTrusted }: Workspace): Program {
  const cwd = (isTrusted ? folder : undefined) ?? homedir();
  if (setting.startsWith("~/")) {
    return { command: join(homedir(), setting.slice(2)), cwd };
  }
  if (isAbsolute(setting) || !setting.includes("/")) {
    return { command: setting, cwd };
  }
  if (!isTrusted) {
    throw new Error(`racefree.path is "${setting}", inside this workspace. Trust the workspace to run it.`);
  }
  return { command: join(cwd, setting), cwd };
}
