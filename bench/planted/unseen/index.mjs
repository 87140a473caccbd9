import { detours } from './detours.mjs';
import { failures } from './failures.mjs';
import { sequences } from './sequences.mjs';
import { turns } from './turns.mjs';
import { values } from './values.mjs';

export const unseen = [...sequences, ...detours, ...values, ...turns, ...failures];
