import { readFileSync } from 'node:fs';
import { join } from 'node:path';

/** The exports of an installed package, and its matchers, that an editor would show without a description. */
export function undocumentedNames(ts, installed) {
  const { exports } = JSON.parse(readFileSync(join(installed, 'package.json'), 'utf8'));
  const files = Object.values(exports).flatMap((entry) => (entry.import ?? entry).types ?? []);
  const paths = files.map((file) => join(installed, file));
  const program = ts.createProgram(paths, { module: ts.ModuleKind.NodeNext, types: [] });
  const checker = program.getTypeChecker();

  const names = paths.flatMap((path) =>
    checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(path))),
  );
  const symbols = names.map((name) => (name.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(name) : name));
  const matchers = checker.getDeclaredTypeOfSymbol(symbols.find(({ name }) => name === 'TraceMatchers'));
  return [...symbols, ...matchers.getProperties()]
    .filter((symbol) => symbol.getDocumentationComment(checker).length === 0)
    .map(({ name }) => name);
}
