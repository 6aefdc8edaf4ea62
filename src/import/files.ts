/** Reads what `import` is given: manifests of Apache's operator, a SQL script, a shell script, or a command line. */
import { existsSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { statementsOf, tidyScript } from '../flink/sql.ts';
import { Refused } from '../runtime/problem.ts';
import { readInput, titleOfInput } from '../manifests/input.ts';
import { refuseAny } from '../manifests/mistakes.ts';
import { parseManifests } from '../manifests/read.ts';
import { isApaches, readApaches } from './apache.ts';
import type { ReadFile } from './command-line.ts';
import { emptyLaunch, type Launch } from './launch.ts';
import { launchesOf } from './script.ts';
import { commandsOf } from './shell.ts';
import { withSql } from './sql.ts';

const LARGEST_MIB = 1;

/** A script's paths are often those of another machine, so its own folder is tried too. */
const readerBeside =
  (script: string): ReadFile =>
  async (path) => {
    const found = [path, resolve(dirname(script), path), join(dirname(script), basename(path))].find(existsSync);
    return found && readInput(resolve(found), LARGEST_MIB);
  };

function fromManifests(file: string, text: string): Launch[] {
  const { manifests, mistakes } = parseManifests(file, text);
  refuseAny(mistakes);
  const [first, ...rest] = manifests.filter(isApaches).map(readApaches);
  if (!first)
    throw new Refused('NoManifests', `${file} holds no FlinkDeployment, FlinkSessionJob or FlinkBlueGreenDeployment.`);
  const others = new Set(manifests.filter((each) => !isApaches(each)).map(({ value }) => String(value.kind)));
  if (others.size > 0) first.notes.push(`The other manifests of ${file} are left out: ${[...others].join(', ')}.`);
  return [first, ...rest];
}

const SQL = /^((CREATE|INSERT|DROP|USE|EXECUTE|BEGIN|SELECT|ADD JAR|LOAD MODULE) |SET ['\w.-]+ ?=)/i;

export async function readFile(path: string): Promise<Launch[]> {
  if (path !== '-' && !existsSync(path)) throw new Refused('NotFound', `There is no file ${path}.`);
  const text = await readInput(path, LARGEST_MIB);
  if (/\.(ya?ml|json)$/i.test(path) || (!/\.(sh|sql)$/i.test(path) && /^[ {]*"?apiVersion"?:/m.test(text)))
    return fromManifests(titleOfInput(path), text);
  const isSql =
    /\.sql$/i.test(path) || (!path.endsWith('.sh') && SQL.test(statementsOf(tidyScript(text))[0]?.text ?? ''));
  if (isSql) return [withSql({ ...emptyLaunch('FlinkJob'), file: path === '-' ? undefined : path }, [text])];
  return launchesOf(commandsOf(text), readerBeside(path));
}

/** One word is a script in quotes, or `-` for standard input. Several have been through the user's own shell. */
export function readWords(words: string[]): Promise<Launch[]> {
  const [only = ''] = words;
  if (words.length === 1) return only === '-' ? readFile(only) : launchesOf(commandsOf(only), readerBeside('.'));
  const unknown = [...new Set(words.flatMap((word) => word.match(/\$(?!internal)(\{\w+\}|\w+|\()/g) ?? []))];
  const environment = words
    .slice(
      0,
      words.findIndex((word) => !word.includes('=')),
    )
    .map((word) => word.replace(/=.*/s, ''));
  return launchesOf([{ line: 0, words, unknown, environment, isConditional: false }], readerBeside('.'));
}
