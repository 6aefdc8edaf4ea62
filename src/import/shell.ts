/** The commands that a shell script could run. Every branch is followed, since no condition can be tested. */
import { posix } from 'node:path';
import {
  type Assignment,
  type Command,
  forEachChild,
  type HereDoc,
  parse,
  type Redirection,
  type SyntaxNode,
  type Word,
} from 'unbash';
import { Refused } from '../runtime/problem.ts';
import { Expander, type Variables } from './expansion.ts';

export interface ShellCommand {
  line: number;
  words: string[];
  /** The parts of it that only a real shell could expand, which are left as they are written. */
  unknown: string[];
  /** The variables that are set for it alone, and those that are exported. */
  environment: string[];
  /** Its standard input, if that is a here-document or a file. */
  input?: { text: string } | { path: string };
  /** The file that its standard output goes to. */
  output?: string;
  isConditional: boolean;
}

const MOST_STEPS = 100_000;
const DEEPEST_NESTING = 200;
const DECLARING = /^(export|local|readonly|declare|typeset)$/;

const invalid = (message: string): Refused => new Refused('InvalidCommand', message);

/** Mends what pasting and editors do to a script, and keeps the numbers of its lines. */
function tidy(script: string): string {
  const lines = script.split(/\r\n?|\n/).map((line) => (line.trimEnd().endsWith('\\') ? line.trimEnd() : line));
  for (const [index, line] of lines.entries()) {
    // An option that is commented out in the middle of a command.
    const isInCommand =
      lines[index - 1]?.endsWith('\\') && (line.endsWith('\\') || /^\s*[-#]/.test(lines[index + 1] ?? ''));
    if (isInCommand && line.trimStart().startsWith('#')) lines[index] = ' \\';
  }
  return lines.join('\n');
}

/** A loop over the script's own options. It changes no default when the script is run with none. */
function readsOptions(node: SyntaxNode): boolean {
  const words: string[] = [];
  const collect = (each: SyntaxNode): void => {
    if ('text' in each && typeof each.text === 'string') words.push(each.text);
    forEachChild(each, collect);
  };
  if (node.type === 'While') collect(node.clause);
  return words.some((word) => /^getopts$|\$#/.test(word));
}

class Walk {
  readonly commands: ShellCommand[] = [];
  readonly #expander = new Expander((script) => this.#branch(script, false));
  readonly #functions = new Map<string, SyntaxNode>();
  readonly #called = new Set<string>();
  readonly #calling = new Set<string>();
  readonly #exported = new Set<string>();
  readonly #lines: Uint32Array;
  /** The line of the command whose argument is being read as a script. */
  #outerLine: number | undefined;
  #conditions = 0;
  #depth = 0;
  #steps = 0;

  constructor(script: string) {
    let line = 1;
    this.#lines = Uint32Array.from(script.split(''), (unit) => (unit === '\n' ? line++ : line));
    this.#visit(parse(script));
    // A script may call one by the name that it is given.
    for (const name of this.#functions.keys()) if (!this.#called.has(name)) this.#call(name);
  }

  #lineAt(position: number): number {
    return this.#outerLine ?? this.#lines[position] ?? this.#lines.at(-1) ?? 1;
  }

  #spend(steps: number): void {
    this.#steps += steps;
    if (this.#steps > MOST_STEPS || this.#depth > DEEPEST_NESTING)
      throw invalid('The script is too long, or nested too deeply. Give only the part that starts jobs.');
  }

  #visit(node: SyntaxNode): void {
    this.#depth += 1;
    this.#spend(1);
    const [error] = (node.type === 'Script' && node.errors) || [];
    if (error) throw invalid(`Line ${this.#lineAt(error.pos)} is not valid shell: ${error.message}.`);
    if (node.type === 'Command') this.#command(node);
    else if (node.type === 'Function') this.#functions.set(node.name.value, node.body);
    else if (node.type === 'For')
      this.#loop(
        node.name.value,
        node.wordlist?.flatMap((word) => this.#expander.fields(word)),
        node.body,
      );
    else if (node.type === 'Pipeline') this.#pipe(node.commands);
    else if (node.type === 'Subshell') this.#branch(node.body, false);
    else if (node.type === 'AndOr') node.commands.forEach((each, at) => this.#chained(each, node.operators[at - 1]));
    else if (readsOptions(node)) forEachChild(node, (child) => void this.#branch(child));
    else if (/^(If|Case|While|Select|ArithmeticFor)$/.test(node.type)) this.#branches(node);
    else forEachChild(node, (child) => this.#visit(child));
    this.#depth -= 1;
  }

  #pipe(stages: readonly SyntaxNode[]): void {
    let input: ShellCommand['input'];
    for (const stage of stages) {
      const known = this.commands.length;
      this.#visit(stage);
      const command = this.commands.length > known ? this.commands.at(-1) : undefined;
      if (command) command.input ??= input;
      input = command && printedBy(command);
    }
  }

  /** What follows `&&` is taken to run, unless it is an assignment, which is then a choice. */
  #chained(node: SyntaxNode, operator: string | undefined): void {
    const isChoice = operator === '||' || (operator && node.type === 'Command' && !node.name);
    if (isChoice) this.#forget(this.#branch(node));
    else this.#visit(node);
  }

  /** Walks a part whose variables do not outlive it, and gives the names of those that it has changed. */
  #branch(node: SyntaxNode, isConditional = true): string[] {
    const before: Variables = this.#expander.variables;
    this.#spend(before.size / 100);
    const after = new Map(before);
    this.#expander.variables = after;
    this.#conditions += Number(isConditional);
    this.#visit(node);
    this.#conditions -= Number(isConditional);
    const changed = [...new Set([...before.keys(), ...after.keys()])].filter(
      (name) => before.get(name) !== after.get(name),
    );
    this.#expander.variables = before;
    return changed;
  }

  #branches(node: SyntaxNode): void {
    const changed: string[][] = [];
    forEachChild(node, (child) => void changed.push(this.#branch(child, child !== ('clause' in node && node.clause))));
    this.#forget(changed.flat());
  }

  #forget(names: string[]): void {
    for (const name of names) this.#expander.forget(name);
  }

  #loop(name: string, items: string[] | undefined, body: SyntaxNode): void {
    this.#forget([name]);
    if (!items) this.#visit(body);
    for (const item of items ?? []) {
      this.#expander.variables.set(name, [item]);
      this.#visit(body);
    }
  }

  #assign({ name, value, append, index }: Assignment): void {
    const expander = this.#expander;
    const old = append ? expander.variables.get(name) : [];
    const items =
      value.type === 'Word' ? [expander.text(value)] : value.elements.flatMap((word) => expander.fields(word));
    this.#spend((old?.length ?? 0) / 100);
    if (index || !old) this.#forget([name]);
    else expander.variables.set(name, value.type === 'Word' ? [(old[0] ?? '') + items.join('')] : [...old, ...items]);
  }

  #call(name: string, args?: string[]): void {
    const body = this.#functions.get(name);
    if (!body || this.#calling.has(name)) return;
    const setArguments = (to: string[] | undefined): unknown =>
      to ? this.#expander.variables.set('@', to) : this.#expander.variables.delete('@');
    const outer = this.#expander.variables.get('@');
    this.#called.add(name);
    this.#calling.add(name);
    setArguments(args);
    this.#visit(body);
    setArguments(outer);
    this.#calling.delete(name);
  }

  /** What `eval`, `ssh` or another shell is given. */
  #nested(script: string, line: number): void {
    const outer = this.#outerLine;
    this.#outerLine = line;
    this.#spend(script.length / 100);
    this.#visit(parse(this.#expander.reveal(script).text));
    this.#outerLine = outer;
  }

  #command(node: Command): void {
    const expander = this.#expander;
    const assignments = node.prefix.filter((each) => each.type === 'Assignment');
    if (!node.name) return assignments.forEach((each) => this.#assign(each));
    if (DECLARING.test(node.name.value)) return this.#declare(node);
    const words = [node.name, ...node.args].flatMap((word) =>
      word.type === 'Word' ? expander.fields(word) : word.text,
    );
    const [name = '', ...args] = words;
    const line = this.#lineAt(node.pos);
    const script = this.#scriptFedTo(words, node.redirects) ?? scriptIn(words);
    if (this.#functions.has(name)) this.#call(name, args);
    else if (script !== undefined) this.#nested(script, line);
    else if (name === 'shift') expander.variables.get('@')?.splice(0, Number(args[0] ?? 1));
    else if (name === 'read') this.#forget(args);
    else if (name === 'unset') args.forEach((each) => expander.variables.delete(each));
    else this.#record(line, words, assignments, node.redirects);
  }

  #scriptFedTo(words: string[], redirects: readonly Redirection[]): string | undefined {
    const isShell =
      /^(ssh|bash|sh|su|sudo)$/.test(words[0] ?? '') && !words.some((word) => word.includes('sql-client'));
    const input = isShell && redirects.find((each) => each.type === 'HereDoc');
    return input ? this.#expander.text(bodyOf(input)) : undefined;
  }

  #declare({ name, args }: Command): void {
    for (const arg of args) {
      if (arg.type === 'Assignment') this.#assign(arg);
      if (name?.value === 'export') this.#exported.add(arg.type === 'Assignment' ? arg.name : arg.value);
    }
  }

  #record(line: number, expanded: string[], assignments: Assignment[], redirects: readonly Redirection[]): void {
    const unknown = new Set<string>();
    const revealed = (text: string): string => {
      const found = this.#expander.reveal(text);
      for (const part of found.unknown) unknown.add(part);
      return found.text;
    };
    const command: Omit<ShellCommand, 'unknown'> = {
      line,
      words: expanded.map(revealed),
      environment: [
        ...assignments.map(({ name }) => name),
        ...[...this.#exported].filter((name) => OF_CLIENT.test(name)),
      ],
      isConditional: this.#conditions > 0,
    };
    this.#spend(this.#exported.size / 100);
    for (const each of redirects) {
      const target = each.type === 'HereDoc' ? bodyOf(each) : each.target;
      const text = target ? this.#expander.text(target) : '';
      if (each.type !== 'Redirect') command.input = { text: revealed(text) };
      else if (each.operator === '<') command.input = { path: this.#expander.reveal(text).text };
      else if (each.operator === '>' && !each.descriptor) command.output = this.#expander.reveal(text).text;
    }
    this.commands.push({ ...command, unknown: [...unknown] });
  }
}

/** The variables that Flink's client reads. */
const OF_CLIENT =
  /^(HADOOP_(CLASSPATH|CONF_DIR|USER_NAME)|YARN_CONF_DIR|FLINK_(CONF|LIB|PLUGINS)_DIR|JVM_ARGS|KRB5\w+)$/;

const bodyOf = ({ body, delimiter }: HereDoc): Pick<Word, 'parts' | 'value'> => ({
  parts: body.parts,
  value: delimiter?.quoted ? body.text : body.text.replace(/\\(?:([$`\\])|\n)/g, '$1'),
});

function printedBy({ words: [name, ...args], input }: ShellCommand): ShellCommand['input'] {
  if (name === 'echo') return { text: args.join(' ') };
  if (name !== 'cat' || args.length > 1) return undefined;
  return args[0] === undefined ? input : { path: args[0] };
}

/** ssh joins the words after the host, for the other machine's shell to split. */
function remoteCommand(args: string[]): string | undefined {
  const host = args.findIndex(
    (word, at) => !word.startsWith('-') && !/^-[bcDEeFIiJLlmOopQRSWw]$/.test(args[at - 1] ?? ''),
  );
  return args.slice(host + 1).join(' ') || undefined;
}

function scriptIn(words: string[]): string | undefined {
  if (words[0] === 'eval') return words.slice(1).join(' ');
  if (words[0] === 'ssh') return remoteCommand(words.slice(1));
  const shell = words.findIndex((word) => /^(sh|bash|su|runuser)$/.test(posix.basename(word)));
  const flag = words.findIndex((word, at) => at > shell && /^-[a-z]?c$/.test(word));
  // In `sh flink run -c Main`, it is Flink's.
  const isOfShell =
    shell >= 0 && flag > 0 && !words.slice(shell, flag).some((word) => word.startsWith('run') && word !== 'runuser');
  return isOfShell ? words[flag + 1] : undefined;
}

export function commandsOf(script: string): ShellCommand[] {
  if (script.includes('\0')) throw new Refused('NotText', 'The script is not UTF-8 text. Save it as UTF-8.');
  return new Walk(tidy(script)).commands;
}
