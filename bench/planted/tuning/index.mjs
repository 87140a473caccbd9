import { banking } from './banking.mjs';
import { clinics } from './clinics.mjs';
import { cloud } from './cloud.mjs';
import { education } from './education.mjs';
import { engineering } from './engineering.mjs';
import { games } from './games.mjs';
import { homes } from './homes.mjs';
import { hr } from './hr.mjs';
import { insurance } from './insurance.mjs';
import { legal } from './legal.mjs';
import { office } from './office.mjs';
import { telecoms } from './telecoms.mjs';
import { trading } from './trading.mjs';
import { travel } from './travel.mjs';
import { warehouses } from './warehouses.mjs';

export const tuning = [
  banking,
  clinics,
  cloud,
  education,
  engineering,
  games,
  homes,
  hr,
  insurance,
  legal,
  office,
  telecoms,
  trading,
  travel,
  warehouses,
].flat();
