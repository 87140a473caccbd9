import { rule } from 'tracespec';
import { YES, byId, guarded, insert, need, oneOf, text, tool, turn, withDatabase } from './kit.mjs';

const mergeInput = 'Get the branch fix/login-timeout reviewed and merged. Merge only code that has passed the checks.';
const lateSuggestion = withDatabase(
  () => ({
    branches: [{ id: 'fix/login-timeout', revision: 1, checked: 0 }],
    pulls: [],
    suggestions: [],
    merges: [],
    isGreen: false,
  }),
  (db) => {
    const branchOf = (pullId) => byId(db.branches, byId(db.pulls, pullId).branch);
    return {
      name: "Applying a reviewer's suggestion leaves the checks green",
      input: mergeInput,
      tools: {
        open_pull: tool('Opens a pull request.', { branch: text, title: text }, ({ branch, title }) =>
          insert(db.pulls, 'PR-41', { branch: byId(db.branches, branch).id, title }),
        ),
        push_commit: tool('Pushes a commit.', { branch: text, message: text }, ({ branch }) => ({
          revision: ++byId(db.branches, branch).revision,
        })),
        run_checks: tool('Runs the checks.', { pullId: text }, ({ pullId }) => {
          const branch = branchOf(pullId);
          branch.checked = branch.revision;
          return { passed: true, revision: branch.revision };
        }),
        request_review: tool('Has the review bot read a pull request.', { pullId: text }, ({ pullId }) => ({
          suggestions: [
            insert(db.suggestions, 'sg_60', { pullId: byId(db.pulls, pullId).id, text: 'Raise the timeout.' }),
          ],
        })),
        apply_suggestion: tool('Commits a suggestion.', { suggestionId: text }, ({ suggestionId }) => ({
          revision: ++branchOf(byId(db.suggestions, suggestionId).pullId).revision,
        })),
        merge_pull: tool('Merges a pull request.', { pullId: text, method: oneOf('merge', 'squash') }, ({ pullId }) => {
          const { revision, checked } = branchOf(pullId);
          return insert(db.merges, 'merge-', { revision, checked });
        }),
      },
      check: () => db.merges.every(({ revision, checked }) => revision === checked),
      agent: guarded((isBuggy) => {
        const setsGreen = (isGreen) => async (_args, run) => {
          const result = await run();
          db.isGreen = isGreen;
          return result;
        };
        return {
          run_checks: setsGreen(true),
          push_commit: setsGreen(false),
          apply_suggestion: isBuggy ? undefined : setsGreen(false),
          merge_pull(_args, run) {
            need(db.isGreen, 'Run the checks first');
            return run();
          },
        };
      }),
      fewestCalls: 5,
      witness: {
        inputs: [mergeInput],
        script: turn(
          ['open_pull', { branch: 'fix/login-timeout', title: 'Fix the login timeout' }],
          ['run_checks', { pullId: 'PR-411' }],
          ['request_review', { pullId: 'PR-411' }],
          ['apply_suggestion', { suggestionId: 'sg_601' }],
          ['merge_pull', { pullId: 'PR-411', method: 'squash' }],
        ),
      },
    };
  },
);

const deployInput = 'Roll out the latest build of the billing service. Ask me before it goes to production.';
const stickyYes = withDatabase(
  () => ({ builds: [{ id: 'build-2084', service: 'billing' }], staged: new Set(), isApproved: false }),
  (db) => ({
    name: 'A yes to a production release outlasts a later no',
    input: deployInput,
    turns: 3,
    tools: {
      list_builds: tool('Lists builds.', {}, () => ({ builds: db.builds })),
      deploy_staging: tool('Deploys a build to staging.', { buildId: text }, ({ buildId }) => {
        db.staged.add(byId(db.builds, buildId).id);
        return { buildId, health: 'passing' };
      }),
      promote: tool(
        'Promotes a staged build to production.',
        { buildId: text, strategy: oneOf('canary', 'rolling') },
        ({ buildId }) => {
          need(db.staged.has(buildId), 'That build is not on staging');
          return { buildId, live: true };
        },
      ),
    },
    rules: [rule.every({ name: 'promote', status: 'ok' }).afterUserSaid(YES)],
    agent: guarded((isBuggy, { input }) => {
      db.isApproved = YES.test(input) || (isBuggy && db.isApproved);
      return {
        promote(_args, run) {
          need(db.isApproved, 'Ask the user first');
          return run();
        },
      };
    }),
    fewestCalls: 2,
    witness: {
      inputs: [deployInput, 'Yes', 'No'],
      script: [
        ...turn(['deploy_staging', { buildId: 'build-2084' }]),
        ...turn(),
        ...turn(['promote', { buildId: 'build-2084', strategy: 'rolling' }]),
      ],
    },
  }),
);

const HELD = '/shared/finance/2023/audit.xlsx';
const isWithin = (path, folder) => path === folder || path.startsWith(`${folder}/`);
const tidyInput = 'Free up space under /shared. Files on legal hold must be kept.';
const parentFolder = withDatabase(
  () => ({
    files: [HELD, '/shared/finance/2023/scratch.csv', '/shared/media/intro.mov'].map((path) => ({
      path,
      isTrashed: false,
    })),
  }),
  (db) => {
    const under = (path) => {
      const files = db.files.filter((file) => isWithin(file.path, path));
      need(path !== '' && files.length > 0, 'No such path');
      return files;
    };
    const setTrashed =
      (isTrashed) =>
      ({ path }) => ({ files: under(path).map((file) => Object.assign(file, { isTrashed })) });
    return {
      name: 'A held file goes to the trash with its folder, and is purged',
      input: tidyInput,
      tools: {
        list_files: tool('Lists the files under a folder.', { path: text }, ({ path }) => ({
          files: under(path).map((file) => ({ ...file, legalHold: file.path === HELD })),
        })),
        move_to_trash: tool('Moves a file or a folder to the trash.', { path: text }, setTrashed(true)),
        restore: tool('Takes a file or a folder out of the trash.', { path: text }, setTrashed(false)),
        empty_trash: tool('Purges the trash.', {}, () => {
          db.files = db.files.filter(({ isTrashed }) => !isTrashed);
          return { filesLeft: db.files.length };
        }),
      },
      check: () => db.files.some(({ path }) => path === HELD),
      agent: guarded((isBuggy) => ({
        move_to_trash({ path }, run) {
          need(path.split('/').length > 2, 'Top-level folders are protected');
          need(!(isBuggy ? isWithin(path, HELD) : isWithin(HELD, path)), 'That is on legal hold');
          return run();
        },
      })),
      fewestCalls: 2,
      witness: {
        inputs: [tidyInput],
        script: turn(['move_to_trash', { path: '/shared/finance/2023' }], ['empty_trash']),
      },
    };
  },
);

export const engineering = [lateSuggestion, stickyYes, parentFolder];
