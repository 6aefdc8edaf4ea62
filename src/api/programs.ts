/** The programs that are not jars. */
import { z } from 'zod';
import { exactlyOneOf, keyRef, objectName, rules, text, uniqueBy } from './fields.ts';

const path = text(1024);

export const pythonSpec = z
  .object({
    script: path.optional().describe('The .py file to run: a name from files, or a path into one of its archives.'),
    module: text(1024).optional().describe('The module to run, as with python -m.'),
    files: z
      .array(path)
      .max(1000)
      .optional()
      .describe('Names from files that the program and its functions import from: modules, zip files and archives.'),
    executable: path
      .optional()
      .describe(
        "The interpreter: a path into an archive of files, such as venv/bin/python, or the nodes' own. Default: the options python.executable and python.client.executable.",
      ),
  })
  .meta(rules(exactlyOneOf('script', 'module')));
export type PythonSpec = z.output<typeof pythonSpec>;

const migration = z.object({
  name: z
    .string()
    .max(63)
    .regex(/^[A-Za-z0-9][\w-]*$/)
    .describe('It is remembered by this name.'),
  script: text(16_384).describe("Statements that change a catalog. They can use the script's catalogs and variables."),
});
export type Migration = z.output<typeof migration>;

export const sqlSpec = z
  .object({
    script: z.string().min(1).optional().describe('Statements that end in INSERTs or in one statement set.'),
    configMapKeyRef: keyRef.optional().describe('Takes the script from a ConfigMap.'),
    migrations: z
      .array(migration)
      .max(200)
      .meta(uniqueBy('name'))
      .optional()
      .describe('Each runs once, in this order, before the script is planned.'),
    variablesFrom: z
      .array(
        z.object({
          secretRef: z
            .object({ name: objectName.describe("Its name, in this resource's namespace.") })
            .describe('Each of its keys is a variable.'),
        }),
      )
      .max(100)
      .optional()
      .describe("Secrets for the variables in the script's quoted strings. The last that has a name wins."),
  })
  .meta(rules(exactlyOneOf('script', 'configMapKeyRef')));
export type SqlSpec = z.output<typeof sqlSpec>;
