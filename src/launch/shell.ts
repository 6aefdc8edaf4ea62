/** YARN writes a container's command and environment into a shell script, unescaped. This keeps users' text out of it. */
import type { Settings } from '../flink/flink.ts';
import { Refused } from '../runtime/problem.ts';

const ENVIRONMENT = /^containerized\.(?:master|taskmanager)\.env\.(.*)$/s;
export const HADOOP_CLASSPATH = 'flink.yarn.application.classpath';
const JVM_OPTIONS = /^env\.java\.(?:default-)?opts\b/;

/** YARN replaces or deletes these before any shell sees them, so no quoting helps. */
const YARN_MARKS = /\{\{|\}\}|<CPS>|<LOG_DIR>|<ADD_OPENS>|\p{Cc}/u;

function refuseAny(key: string, found: RegExpExecArray | null): void {
  if (found === null) return;
  throw new Refused(
    'InvalidConfiguration',
    `The setting ${key} contains ${JSON.stringify(found[0])}, which YARN's launch script would not pass on as text.`,
  );
}

/** The script has `bash -c "…"`. Single quotes protect from the inner shell; nothing does from the outer. */
function checkJvmOptions(key: string, value: string): string {
  const options = value.replace(/\s+/g, ' ').trim();
  const text = options.replaceAll('<LOG_DIR>', '');
  refuseAny(key, YARN_MARKS.exec(text) ?? /["$`\\]/.exec(text));
  refuseAny(key, /[;&|<>(){}'#]/.exec(text.replace(/'[^']*'/g, '')));
  return options;
}

export const inDoubleQuotes = (value: string): string => value.replace(/["$`\\]/g, '\\$&');

/** The script has `export NAME="…"`. */
function quoteVariable(key: string, name: string, value: string): string {
  refuseAny(key, /^$|^\d|\W/.exec(name) ?? YARN_MARKS.exec(value));
  return inDoubleQuotes(value);
}

/** A path may name a node's variables. This finds whatever else a shell would interpret. */
export const beyondPath = (path: string): RegExpExecArray | null =>
  /[^\p{L}\p{N}_/.*+@:=~-]/u.exec(path.trim().replace(/\$\w+|\$\{\w+\}|\{\{\w+\}\}/g, ''));

function forScript(key: string, value: string): string {
  const variable = key === 'env.java.home' ? 'JAVA_HOME' : ENVIRONMENT.exec(key)?.[1];
  // The command has this one, so that a second shell reads its value as code.
  if (variable === 'JAVA_HOME') refuseAny(key, beyondPath(value));
  if (variable !== undefined) return quoteVariable(key, variable, value);
  if (key === HADOOP_CLASSPATH)
    return value
      .split(',')
      .filter((entry) => !beyondPath(entry))
      .join();
  return JVM_OPTIONS.test(key) ? checkJvmOptions(key, value) : value;
}

/** A tenant's settings, with those that end up in the script quoted for it, or refused. */
export const scriptSafe = (settings: Settings): Settings =>
  Object.fromEntries(Object.entries(settings).map(([key, value]) => [key, forScript(key, value)]));
