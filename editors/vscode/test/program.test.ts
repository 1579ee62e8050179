import assert from "node:assert/strict";
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";

import { findProgram } from "../src/program";

void test("a missing program is named, with what to do", () =>
  assert.rejects(
    findProgram("/nowhere/racefree", { folder: undefined, isTrusted: true }),
    /"\/nowhere\/racefree" was not found\. Install racefree, or set racefree\.path/,
  ));

void test("only a trusted workspace's own program is run", async (context) => {
  const folder = mkdtempSync(join(tmpdir(), "racefree é "));
  context.after(() => {
    rmSync(folder, { recursive: true });
  });
  const command = join(folder, "bin/racefree");
  mkdirSync(join(folder, "bin"));
  writeFileSync(command, '#!/bin/sh\ntouch "$0.ran"\n', { mode: 0o755 });

  await assert.rejects(findProgram("bin/racefree", { folder, isTrusted: false }), /Trust the workspace/);
  assert.ok(!existsSync(`${command}.ran`));
  assert.deepEqual(await findProgram("bin/racefree", { folder, isTrusted: true }), { command, cwd: folder });
  assert.notEqual((await findProgram(command, { folder, isTrusted: false })).cwd, folder);
});
