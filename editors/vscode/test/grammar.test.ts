// Colours Boogie with the tokeniser that VS Code uses.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { loadWASM, OnigScanner, OnigString } from "vscode-oniguruma";
import { INITIAL, parseRawGrammar, Registry } from "vscode-textmate";

const GRAMMAR = "syntaxes/boogie.tmLanguage.json";

const registry = new Registry({
  onigLib: loadWASM(readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm"))).then(() => ({
    createOnigScanner: (patterns) => new OnigScanner(patterns),
    createOnigString: (text) => new OnigString(text),
  })),
  loadGrammar: () => Promise.resolve(parseRawGrammar(readFileSync(GRAMMAR, "utf8"), GRAMMAR)),
});

/** The innermost scope of each token, by the token's text. */
async function scopes(text: string): Promise<Map<string, string>> {
  const grammar = await registry.loadGrammar("source.boogie");
  assert.ok(grammar);
  const found = new Map<string, string>();
  let state = INITIAL;
  for (const line of text.split("\n")) {
    const { tokens, ruleStack } = grammar.tokenizeLine(line, state);
    for (const token of tokens) {
      found.set(line.slice(token.startIndex, token.endIndex).trim(), token.scopes.at(-1) ?? "");
    }
    state = ruleStack;
  }
  return found;
}

async function assertScopes(text: string, wanted: Record<string, string>): Promise<void> {
  const found = await scopes(text);
  for (const [token, scope] of Object.entries(wanted)) {
    assert.equal(found.get(token), `${scope}.boogie`, token);
  }
}

void test("each part of a kernel has its colour", () =>
  assertScopes(
    `procedure {:kernel} {:note "a } b"} scan(tid: bv32) requires tid != 7bv32; {
       if (true) { x := 1.5e-3 div 2; } // done
     }`,
    {
      procedure: "storage.type",
      ":kernel": "entity.other.attribute-name",
      '"a } b"': "string.quoted.double",
      scan: "entity.name.function",
      bv32: "support.type",
      requires: "keyword.other",
      "7bv32": "constant.numeric",
      if: "keyword.control",
      true: "constant.language",
      ":=": "keyword.operator",
      "1.5e-3": "constant.numeric",
      div: "keyword.operator.wordlike",
      "// done": "comment.line.double-slash",
    },
  ));

void test("a name may hold a keyword or a number", async () => {
  const names = ["$if", "if.then", "var'", "\\old", "x1", "$$a#0"];
  await assertScopes(names.join(" "), Object.fromEntries(names.map((name) => [name, "variable.other"])));
});

void test("comments nest", () =>
  assertScopes("/* /* inner */\nhavoc */ assume", { havoc: "comment.block", assume: "keyword.control" }));

void test("every keyword of racefree's grammar is coloured", async () => {
  const terminals = readFileSync("../../grammar/boogie.lalrpop", "utf8").matchAll(/"([a-z]+)" => Token::/g);
  const keywords = [...terminals].flatMap((match) => match[1] ?? []);
  assert.ok(keywords.includes("havoc"));
  const found = await scopes(keywords.join(" "));
  assert.deepEqual(keywords.filter((word) => found.get(word) === "variable.other.boogie"), []);
});
