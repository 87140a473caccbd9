import type { ModelDouble } from '../runtime/model-double.ts';
import { currentScope, type Run } from '../runtime/run.ts';
import { now } from '../util/clock.ts';
import { hasRedacted, markRedactedAsUnknown } from './recording/redact.ts';

/** Keeps a run that starts inside another under that one's script, recording and caps. Call it before entering the run. */
export function inheritModel(run: Run): void {
  const outer = currentScope()?.run;
  if (!outer || (outer.closed && !outer.modelDouble)) return;
  run.liveGates.push(() => {
    if (outer.stopped) throw outer.stopped.error;
    if (outer.builder.source === 'scripted') {
      throw new Error('This run is inside a scripted one, which sends nothing to a provider. Record it by itself.');
    }
    for (const gate of outer.liveGates) gate();
  });
  if (outer.modelDouble) run.modelDouble ??= borrowed(outer.modelDouble, outer, run);
}

function borrowed(double: ModelDouble, outer: Run, run: Run): ModelDouble {
  const startedAt = now();
  let replayedMs = 0;
  let servedRedacted = false;
  run.beforeClose.push(() => {
    if (replayedMs > 0) run.emit({ type: 'run-end', durationMs: now() - startedAt + replayedMs });
    if (servedRedacted) markRedactedAsUnknown(run);
  });

  return (request) => {
    if (outer.stopped) throw outer.stopped.error;
    if (outer.closed) throw new Error('The run around this one has ended, and with it its script or recording.');
    try {
      const route = double(request);
      run.builder.source = outer.builder.source;
      if (typeof route === 'object' && route.original) {
        replayedMs += route.original.durationMs;
        servedRedacted ||= hasRedacted(route.body);
      }
      return route;
    } catch (error) {
      return outer.refuse(error as Error);
    }
  };
}
