// From a definition of the right shape to a plan, with the checks that span several fields.
import { quote } from '../../base/errors.js';
import { COMMAND } from '../../options/command.js';
import { referenceChecker } from './check-references.js';
import type { SuiteDefinition } from './definition.js';
import type { Finding } from './findings.js';
import type { FilePlan, ScenarioPlan, ServicePlan, TaskPlan } from './plan.js';
import { planService } from './plan-service.js';
import { literally, Planner, type Source } from './planner.js';
import { TMP } from './references.js';
import { suggest } from './suggest.js';
import type { VariableSources } from './variables/sources.js';

/** A cycle of `dependsOn`, with its first service again at the end. It has no recursion: a chain may be long. */
function findCycle(services: readonly ServicePlan[]): string[] | undefined {
  const needs = new Map(services.map(({ name, dependsOn }) => [name, [...dependsOn]]));
  const finished = new Set<string>();
  for (const { name: first } of services) {
    const trail = [first];
    const onTrail = new Set(trail);
    for (let current = trail.at(-1); current !== undefined; current = trail.at(-1)) {
      const next = needs.get(current)?.pop();
      if (next === undefined) {
        finished.add(current);
        onTrail.delete(trail.pop() as string);
      } else if (onTrail.has(next)) return [...trail.slice(trail.indexOf(next)), next];
      else if (!finished.has(next)) {
        trail.push(next);
        onTrail.add(next);
      }
    }
  }
  return undefined;
}

function checkServices(planner: Planner, services: readonly ServicePlan[]): void {
  const names = new Set(services.map(({ name }) => name));
  const fixedPorts = new Map<number | 'auto', string>();
  for (const { name, dependsOn, ports } of services) {
    for (const [index, needed] of dependsOn.entries()) {
      if (names.has(needed)) continue;
      const others = (): string[] => [...names].filter((other) => other !== name);
      const fault = (): string =>
        `${name} depends on the unknown service ${quote(needed)}: ${suggest(needed, others())}`;
      planner.check(['services', name, 'dependsOn', index], fault);
    }
    for (const { name: port, host } of ports) {
      const holder = fixedPorts.get(host);
      const fault = (): string | undefined => holder && `port ${host} is also ${holder}: choose another, or auto`;
      planner.check(['services', name, 'ports', port], fault);
      if (host !== 'auto') fixedPorts.set(host, `${name}.${port}`);
    }
  }
  const cycle = findCycle(services);
  if (cycle === undefined) return;
  const [from, to] = cycle.slice(-2) as [string, string];
  const fault = `dependency cycle ${cycle.join(' -> ')}: remove ${quote(to)} from the dependsOn of ${from}`;
  planner.check(['services', from, 'dependsOn'], () => fault);
}

function planScenarios(planner: Planner, definition: SuiteDefinition): ScenarioPlan[] {
  const names = new Set<string>();
  const services = new Set(Object.keys(definition.services ?? {}));
  const timeout = planner.value(['timeout'], COMMAND.timeout.type, definition.timeout);
  const { lineOf } = planner.whole;
  return (definition.scenarios ?? []).map((scenario, position) => {
    const path = ['scenarios', position];
    const name = String(scenario.name);
    planner.check([...path, 'name'], () => name.trim() === '' && 'a scenario needs a name');
    planner.check([...path, 'name'], () => names.has(name) && `two scenarios are named ${quote(name)}: rename one`);
    names.add(name);
    const tags = scenario.tags?.map(String) ?? [];
    const hasComma = tags.some((tag) => tag.includes(','));
    planner.check([...path, 'tags'], () => hasComma && 'a tag cannot contain a comma: give each tag by itself');
    const env = planner.env([...path, 'env'], scenario.env);
    const { needs } = scenario;
    for (const [index, needed] of (needs ?? []).entries()) {
      const fault = (): string =>
        `${quote(name)} needs the unknown service ${quote(needed)}: ${suggest(needed, [...services])}`;
      if (!services.has(needed)) planner.check([...path, 'needs', index], fault);
    }
    const steps = scenario.steps.map((step, index) => {
      const place = [...path, 'steps', index];
      const task = planner.task(place, step);
      const options =
        timeout === undefined ? task.options : { ...task.options, timeout: task.options.timeout ?? timeout };
      return { ...task, options, name: step.name?.toString(), line: lineOf?.(place), retries: step.retries ?? 0 };
    });
    return { name, line: lineOf?.(path), tags, needs, env, steps };
  });
}

function planReset(planner: Planner, reset: SuiteDefinition['reset']): TaskPlan | undefined {
  if (reset === undefined) return undefined;
  return planner.task(['reset'], typeof reset === 'object' && 'run' in reset ? reset : { run: reset });
}

export function toPlan(definition: SuiteDefinition, source: Source, variables: VariableSources): FilePlan | Finding[] {
  const findings: Finding[] = [];
  const whole = { ...source, findings, variables, checkReferences: referenceChecker(definition) };
  const planner = new Planner(whole);
  const env = { ...literally(variables.shared), ...planner.env(['env'], definition.env) };
  const services = Object.entries(definition.services ?? {}).map(([key, service]) =>
    planService(whole, key, service, env),
  );
  checkServices(planner, services);
  const reset = planReset(planner, definition.reset);
  const scenarios = planScenarios(planner, definition);
  const { name, directory } = source;
  const { notSecret } = definition;
  if (findings.length > 0) return findings;
  const serviceLines = Object.fromEntries(services.map((one) => [one.name, source.lineOf?.(['services', one.name])]));
  const plan = { name, directory, notSecret, env, services, serviceLines, reset, scenarios };
  return { ...plan, usesTmp: JSON.stringify(plan).includes(TMP) };
}
