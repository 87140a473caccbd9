import { banking } from './banking.mjs';
import { clinics } from './clinics.mjs';
import { engineering } from './engineering.mjs';
import { office } from './office.mjs';
import { travel } from './travel.mjs';
import { warehouses } from './warehouses.mjs';

export const tuning = [...banking, ...travel, ...clinics, ...warehouses, ...engineering, ...office];
