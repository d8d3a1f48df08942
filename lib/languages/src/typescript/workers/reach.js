// Which files an edit can give other types, by the record of the programs that ESLint's parser made.
// As in tsc's incremental builds, an edit reaches no importer if the file's declarations stay the same.

/** @type {Map<string, any>} The latest program of each tsconfig. */
const programs = new Map();

/** @param {any} program */
function noteProgram(program) {
  programs.set(program.getCompilerOptions().configFilePath ?? "", program);
}

/** @returns {Set<string>} */
function filesOfPrograms() {
  const sources = [...programs.values()].flatMap((program) => program.getSourceFiles());
  return new Set(sources.map((source) => source.fileName));
}

/**
 * All that other files can see of this one. It is missing if the compiler cannot say.
 * @param {any} program
 * @param {string} file
 * @returns {string | undefined}
 */
function declarationsOf(program, file) {
  const source = program?.getSourceFile(file);
  if (!source || isGlobal(source) || !/\.[cm]?[jt]sx?$/.test(file)) return undefined;
  /** @type {string | undefined} */
  let text;
  const keep = (/** @type {string} */ name, /** @type {string} */ written) => {
    if (!name.endsWith(".map")) text = written;
  };
  const { diagnostics } = program.emit(source, keep, undefined, true, undefined, true);
  if (text === undefined || diagnostics.length > 0) return undefined;
  const imports = source.imports.map((/** @type {any} */ name) => name.text);
  // The options may strip comments, in which rules find tags such as `@deprecated`.
  const { removeComments, stripInternal } = program.getCompilerOptions();
  const comments = removeComments || stripInternal ? source.text.match(/\/\*\*[^]*?\*\//g) : [];
  return JSON.stringify([text, imports, comments]);
}

/**
 * @param {any} source
 * @returns {boolean}
 */
function isGlobal(source) {
  const isModule = source.externalModuleIndicator || source.commonJsModuleIndicator;
  return !isModule || source.moduleAugmentations.length > 0;
}

/**
 * @param {string} file
 * @returns {any} A program that has the file.
 */
function programOf(file) {
  return [...programs.values()].find((program) => program.getSourceFile(file));
}

/**
 * @param {string} file
 * @returns {boolean} Whether any file may use its names without an import.
 */
function declaresGlobals(file) {
  const source = programOf(file)?.getSourceFile(file);
  return source !== undefined && isGlobal(source);
}

/**
 * @param {string[]} files
 * @returns {Set<string>} These files and all that import them, however indirectly.
 */
function withImporters(files) {
  /** @type {Map<string, string[]>} */
  const importers = new Map();
  for (const program of files.length > 0 ? programs.values() : []) {
    for (const source of program.getSourceFiles()) {
      for (const imported of importsOf(program, source)) {
        if (!importers.has(imported)) importers.set(imported, []);
        importers.get(imported)?.push(source.fileName);
      }
    }
  }
  const reached = new Set(files);
  for (const file of reached) {
    for (const importer of importers.get(file) ?? []) reached.add(importer);
  }
  return reached;
}

/**
 * @param {any} program
 * @param {any} source
 * @returns {string[]}
 */
function importsOf(program, source) {
  const checker = program.getTypeChecker();
  const files = [];
  for (const name of [...source.imports, ...source.moduleAugmentations]) {
    for (const declaration of checker.getSymbolAtLocation(name)?.declarations ?? []) {
      files.push(declaration.getSourceFile().fileName);
    }
  }
  return files;
}

module.exports = { declarationsOf, declaresGlobals, filesOfPrograms, noteProgram, programOf, withImporters };
