import type { FilePlan, ScenarioPlan } from '../../stack/file/plan.js';
import { referencesIn } from '../../stack/file/references.js';

/** The reset runs after every scenario, so it needs the services whose ports it refers to. */
function neededByReset({ reset }: FilePlan): string[] {
  const texts = reset ? [reset.run, Object.values(reset.env)].flat() : [];
  return texts
    .flatMap((text) => referencesIn(text ?? ''))
    .flatMap((reference) => (reference.kind === 'port' ? reference.service : []));
}

/** The file with only the services that these scenarios need, and those that they depend on. */
export function withNeededServices<File extends FilePlan>(file: File, scenarios: readonly ScenarioPlan[]): File {
  if (scenarios.some(({ needs }) => needs === undefined)) return file;
  const dependencies = new Map(file.services.map(({ name, dependsOn }) => [name, dependsOn]));
  const needed = new Set([...scenarios.flatMap(({ needs = [] }) => needs), ...neededByReset(file)]);
  // A set's iteration goes on to what is added meanwhile.
  for (const name of needed) for (const dependency of dependencies.get(name) ?? []) needed.add(dependency);
  return {
    ...file,
    services: file.services.filter(({ name }) => needed.has(name)),
    unstarted: [...(file.unstarted ?? []), ...file.services.filter(({ name }) => !needed.has(name))],
  };
}
