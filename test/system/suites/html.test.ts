// The HTML report in a real browser. CHROMIUM names one that is not Debian's.
import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { type Browser, chromium } from 'playwright-core';
import { project, ref, scenario, server } from '../../support/suites.js';

let browser: Browser;
before(async () => {
  const args = ['--disable-gpu', '--disable-quic', '--host-resolver-rules=MAP * ~NOTFOUND'];
  browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? '/usr/bin/chromium', args });
});
after(() => browser.close());

/** `noise` is every request but the page's own, and everything that the browser complained of. */
async function reportOf(definition, p = project()) {
  await p.suite(definition, '--html', 'report.html');
  const page = await browser.newPage();
  const url = pathToFileURL(p.path('report.html')).href;
  const noise: string[] = [];
  page.on('request', (request) => request.url() !== url && noise.push(request.url()));
  page.on('console', (message) => noise.push(message.text())).on('pageerror', ({ message }) => noise.push(message));
  await page.goto(url);
  return { page, noise, texts: (selector: string) => page.locator(selector).allInnerTexts() };
}

const MIXED = {
  services: { api: server('api') },
  scenarios: [
    scenario('passes', 'sleep 0.1'),
    scenario('fails', { run: 'echo "key $KEY"; false', env: { KEY: ref('secret:generate/key') }, retries: 1 }, 'true'),
    scenario(`hangs ${'and-hangs-'.repeat(30)}`, { run: 'sleep 50', timeout: '100ms' }),
  ],
};

test('it shows the verdict, then failures with their scrubbed output, then a timeline, and fetches nothing', async () => {
  const { page, noise, texts } = await reportOf(MIXED);
  assert.match(await page.title(), /^FAIL/);
  assert.match((await texts('header'))[0], /FAIL.*3 scenarios: 1 passed, 1 failed, 1 inconclusive/s);
  assert.deepEqual(await texts('h2'), ['What went wrong', 'Timeline', 'Other scenarios', 'Services']);
  assert.deepEqual(await texts('#s2 pre:visible'), ['key [redacted]']);
  await page.getByText('Attempt 1').click();
  assert.equal((await texts('#s2 pre:visible')).length, 2);

  const selectors = ['.bar.starting', 'a.bar.PASS', 'a.bar.FAIL', 'a.bar.INCONCLUSIVE'];
  const bars = await Promise.all(selectors.map((selector) => page.locator(selector).boundingBox()));
  for (const [index, bar] of bars.slice(1).entries()) assert.ok(bar.x >= bars[index].x && bar.y > bars[index].y);
  await page.locator('a.bar.FAIL').click();
  assert.deepEqual(await texts(':target h3'), ['fails']);
  assert.deepEqual(noise, []);
});

function luminance(colour: string) {
  const channels = colour.match(/\d+/g).map((value) => ((Number(value) / 255 + 0.055) / 1.055) ** 2.4);
  return 0.2126 * channels[0] + 0.7152 * channels[1] + 0.0722 * channels[2] + 0.05;
}

test('it is legible in light and dark, and fits a phone', async () => {
  const { page } = await reportOf(MIXED);
  const shade = async (selector: string, property: string) =>
    luminance(await page.evaluate(`getComputedStyle(document.querySelector('${selector}')).${property}`));
  for (const colorScheme of ['light', 'dark'] as const) {
    await page.emulateMedia({ colorScheme });
    const card = await shade('.card', 'backgroundColor');
    assert.equal(card > 0.5, colorScheme === 'light');
    for (const selector of ['h1', 'pre', '.soft', '.mark.PASS', '.mark.FAIL', '.mark.INCONCLUSIVE']) {
      const ink = await shade(selector, 'color');
      assert.ok(Math.max(ink / card, card / ink) >= 4.5, `${selector} in ${colorScheme}`);
    }
  }
  await page.setViewportSize({ width: 360, height: 700 });
  assert.equal(await page.evaluate('document.documentElement.scrollWidth'), 360);
});

test('names and output stay text', async () => {
  const text = `"'></pre></title><b id="made">bold</b><img src="x.png"><script>console.log(1)</script>&lt;`;
  const p = project();
  p.write('text', text);
  const scenarios = [{ ...scenario(text, { name: text, run: `cat text; false # ${text}` }), tags: [text] }];
  const { page, noise, texts } = await reportOf({ scenarios }, p);
  for (const selector of ['#s1 h3', '#s1 pre', '.tag', '.label']) assert.deepEqual(await texts(selector), [text]);
  assert.deepEqual([await page.locator('#made, img, script').count(), noise], [0, []]);
});

test('an environment error shows no pass, and the output of its service', async () => {
  const services = { db: { command: 'echo service-only-text; exit 1', ready: { output: 'never' } } };
  const { texts } = await reportOf({ services, scenarios: [scenario('a', 'true')] });
  assert.deepEqual(await texts('#failures h3'), ['service db exited with code 1 before it was ready']);
  assert.deepEqual(await texts('.badge'), ['ENV_ERROR', 'ENV_ERROR', 'ENV_ERROR']);
  assert.deepEqual(await texts('#failures pre:visible'), ['service-only-text']);
});

test('among 300 scenarios the one failure is on the first screen', async () => {
  const scenarios = Array.from({ length: 300 }, (_, index) => scenario(`n${index}`, [String(index !== 270)]));
  const { page } = await reportOf({ scenarios });
  assert.ok(
    (await page.getByRole('heading', { name: 'n270', exact: true }).boundingBox()).y < page.viewportSize().height,
  );
  assert.equal(await page.locator('#scenarios details').count(), 299);
});

test("a long failure opens on its first error, and a pass's output and a flaky scenario are one click away", async () => {
  const failing = 'seq 300; echo "✓ handles an error"; echo "TypeError: first"; seq 300; echo "Error: second"; false';
  const shaky = { run: 'test -e tried || { touch tried; false; }', retries: 1 };
  const scenarios = [scenario('fails', failing), scenario('passes', 'echo fine'), scenario('shaky', shaky)];
  const { page, texts } = await reportOf({ scenarios });
  assert.deepEqual(await texts('mark'), ['TypeError: first']);
  const [mark, block] = await Promise.all(['mark', '#s1 pre:visible'].map((one) => page.locator(one).boundingBox()));
  assert.ok(mark.y > block.y && mark.y + mark.height < Math.min(block.y + block.height, page.viewportSize().height));
  assert.deepEqual(await texts('#flaky .badge'), ['PASS', 'flaky']);
  await page.locator('#s2 > summary').click();
  await page.locator('#s2').getByText('Output').click();
  assert.deepEqual(await texts('#s2 pre:visible'), ['fine']);
});
