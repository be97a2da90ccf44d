import assert from 'node:assert/strict';
import { test } from 'node:test';
import { project, scenario } from '../support/suites.js';

const SLEEP = String.raw`1 live process: sleep \(pid \d+(?:, \w+)?\)`;

test('a step that times out, and a service that is not ready, name their processes', async () => {
  const p = project();
  const command = ['sleep', p.marker];
  const step = await p.suite({ scenarios: [scenario('a', { run: command, timeout: '500ms' })] });
  assert.match(step.stdout, new RegExp(`step 1 timed out after 500 ms; it had ${SLEEP}`));
  const services = { a: { command, ready: { output: 'never', timeout: '300ms' } } };
  const service = await p.suite({ services, scenarios: [scenario('a', 'true')] });
  assert.match(service.stdout, new RegExp(`was not ready within 300 ms\n.*it has ${SLEEP}`, 's'));
});

test('a suite whose own time runs out names what was alive', async () => {
  const p = project();
  const { code, stdout } = await p.suite(
    { scenarios: [scenario('a', { run: ['sleep', p.marker] })] },
    '--timeout',
    '3',
  );
  assert.equal(code, 124);
  assert.match(stdout, new RegExp(`when the run's time was up, it had ${SLEEP}`));
});
