import assert from 'node:assert/strict';
import { join } from 'node:path';
import { launchBrowser } from '../../sandbox/browser.ts';
import { startConsole } from '../../sandbox/console.ts';

/** A Chromium for the suite. A test fails if a page throws, or calls another machine. */
export function useBrowser(suite) {
  const [consoles, complaints] = [[], []];
  let browser;
  before(async () => {
    browser = await launchBrowser();
  });
  afterEach(() => assert.deepEqual(complaints.splice(0), []));
  after(async () => {
    await browser?.close();
    for (const each of consoles) each.stop();
  });

  /** A new browser profile at the printed address. */
  async function open(env, args = []) {
    const started = await startConsole(env, args);
    consoles.push(started);
    const context = await browser.newContext({ viewport: { width: 1024, height: 900 } });
    context.setDefaultTimeout(60_000);
    context.on(
      'request',
      (request) => /^(http:\/\/127\.0\.0\.1:|data:|blob:)/.test(request.url()) || complaints.push(request.url()),
    );
    const opened = await context.newPage();
    opened.on('pageerror', (error) => complaints.push(error.stack));
    await opened.goto(started.url);
    return Object.assign(opened, { console: started });
  }

  /** Keeps pictures for a person to look at, and checks that the page fits its 1,024 px. */
  async function picture(name, on) {
    for (const colorScheme of ['dark', 'light']) {
      await on.emulateMedia({ colorScheme });
      await on.screenshot({ path: join(suite.dir, `${name}-${colorScheme}.png`), fullPage: true });
    }
    assert.equal(await on.evaluate('document.documentElement.scrollWidth'), 1024, name);
  }

  return { open, picture };
}
