// Finds the installed copies of the SDKs. A framework may have one of its own.

const { existsSync, readdirSync, realpathSync } = require("node:fs");
const { dirname, join } = require("node:path");

const SCOPE = "@modelcontextprotocol";

function entriesOf(folder) {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

function packagesIn(modules) {
  return entriesOf(modules).flatMap((name) => {
    const path = join(modules, name);
    if (name === ".pnpm" || name === ".bun")
      return entriesOf(path)
        .filter((each) => each.startsWith(SCOPE))
        .map((each) => join(path, each));
    return name.startsWith("@") ? entriesOf(path).map((each) => join(path, each)) : [path];
  });
}

/** The folders of all the copies that code in `start`, or a package that it uses, can import. */
function copiesFrom(start) {
  const copies = new Set();
  const seen = new Set();
  const search = (folder) => {
    if (!existsSync(join(folder, "node_modules"))) return;
    const modules = realpathSync(join(folder, "node_modules"));
    if (seen.has(modules)) return;
    seen.add(modules);
    for (const name of ["sdk", "client"]) {
      const copy = join(modules, SCOPE, name);
      if (existsSync(copy)) copies.add(realpathSync(copy));
    }
    packagesIn(modules).forEach(search);
  };
  for (let folder = start, last; folder !== last; [last, folder] = [folder, dirname(folder)])
    search(folder);
  return [...copies];
}

module.exports = { copiesFrom };
