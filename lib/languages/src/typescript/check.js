// Checks one tsconfig as `tsc --noEmit --listFiles` does, but reads the projects that it references
// from their sources. The first argument names TypeScript's package, and the rest are tsc's own.
const [packageName, ...given] = process.argv.slice(1);
const ts = require(packageName);

/** @param {readonly object[]} diagnostics */
function print(diagnostics) {
  const format = { getCanonicalFileName: String, getCurrentDirectory: process.cwd, getNewLine: () => "\n" };
  process.stdout.write(ts.formatDiagnostics(diagnostics, format));
  process.exitCode = diagnostics.length > 0 ? 1 : 0;
}

const { project, ...overrides } = ts.parseCommandLine(given).options;
const reader = { ...ts.sys, onUnRecoverableConfigFileDiagnostic: (/** @type {object} */ it) => print([it]) };
const config = ts.getParsedCommandLineOfConfigFile(project, overrides, reader);
if (config) {
  const host = ts.createIncrementalCompilerHost(config.options);
  host.useSourceOfProjectReferenceRedirect = () => true;
  const program = ts.createIncrementalProgram({
    rootNames: config.fileNames,
    options: config.options,
    projectReferences: config.projectReferences,
    configFileParsingDiagnostics: ts.getConfigFileParsingDiagnostics(config),
    host,
  });
  // As in tsc, each stage runs only if those before it found nothing.
  const stages = [
    () => [...program.getConfigFileParsingDiagnostics(), ...program.getSyntacticDiagnostics()],
    () => [...program.getOptionsDiagnostics(), ...program.getGlobalDiagnostics()],
    () => program.getSemanticDiagnostics(),
    () => (config.options.declaration || config.options.composite ? program.getDeclarationDiagnostics() : []),
  ];
  print(stages.reduce((/** @type {object[]} */ found, stage) => (found.length > 0 ? found : stage()), []));
  for (const file of program.getSourceFiles()) process.stdout.write(`${file.fileName}\n`);
  program.emit();
}
