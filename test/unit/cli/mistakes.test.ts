import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { cli } from '../../support/cli.ts';

describe('a command with nothing to connect to', () => {
  it('names both ways to Hadoop', async () => {
    const { out } = await cli(['doctor'], { code: 1 });
    assert.match(out, /✗ Configuration +The kubeconfig has no usable current context.*--hadoop-conf FOLDER/s);
  });

  it("refuses a folder that is not Hadoop's", async () => {
    assert.match((await cli(['doctor', '--hadoop-conf', 'docs'], { code: 1 })).out, /no core-site.xml in docs/);
  });
});

describe('the command line', () => {
  it("calls Hadoop's files by their names", async () => {
    assert.match((await cli(['doctor', '--help'])).out, /Hadoop's \*-site\.xml/);
  });

  it("prints the package's version", async () => {
    assert.equal((await cli(['--version'])).out, `${JSON.parse(readFileSync('package.json', 'utf8')).version}\n`);
  });

  it('prints no escape code in an error', async () => {
    const { err } = await cli(['validate', '-f', '\u001b[2J\u001b]0;title\u0007absent'], { code: 1 });
    assert.equal(err, 'error: There is no file or folder absent.\n');
  });
});
