// Coverage leaves a spec's own file as it is, so the tests are in a module.
import './transforms.js';
