#!/usr/bin/env node
import { createRequire } from 'node:module';
import { Command } from 'commander';
import { InvalidManifests } from '../manifests/mistakes.ts';
import { messageOf } from '../runtime/problem.ts';
import { commands } from './commands.ts';
import { crdsCommand } from './crds.ts';
import { operatorCommand, selfServiceCommand } from './operator.ts';

const { version } = createRequire(import.meta.url)('../../package.json') as { version: string };

const program = new Command(process.argv[1]?.endsWith('kubectl-flinkyarn') ? 'kubectl flinkyarn' : 'flink-yarn')
  .description('Run Apache Flink jobs on Hadoop YARN from Kubernetes')
  .version(version)
  .enablePositionalOptions()
  .helpCommand(false);
for (const command of commands) program.addCommand(command);
program
  .commandsGroup('The operator:')
  .addCommand(operatorCommand)
  .addCommand(selfServiceCommand)
  .addCommand(crdsCommand);

// A reader such as `head` may leave early.
process.stdout.on('error', (error: NodeJS.ErrnoException) => process.exit(error.code === 'EPIPE' ? 0 : 1));

await program.parseAsync().catch(async (error: unknown) => {
  const { harmless, report } = await import('./terminal.ts');
  if (error instanceof InvalidManifests) for (const mistake of error.mistakes) report(mistake);
  program.error(`error: ${harmless(messageOf(error))}`);
});
