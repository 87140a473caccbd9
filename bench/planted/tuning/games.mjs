import { byId, guarded, insert, listOf, need, sum, text, tool, turn } from './kit.mjs';
import { bug, idsOf } from './bug.mjs';
import { guardedInParallel, latency, locks, replies } from './parallel.mjs';

const soldAndGifted = bug(
  () => ({
    chests: [{ id: 'chest_12', opened: false }],
    items: [],
    friends: [{ id: 'pl_908', name: 'Wren' }],
    exits: [],
  }),
  (db) => {
    const owned = () => db.items.filter(({ id }) => !db.exits.some(({ itemId }) => itemId === id));
    const part = async (itemId, how) => {
      byId(db.items, itemId);
      await latency();
      return insert(db.exits, 'tx_66', { itemId, how });
    };
    return {
      name: 'The market and the post have a lock each, so one item is sold and gifted at once',
      input: 'Open my chest, then sell what is in it or send it to Wren.',
      tools: {
        get_profile: tool('Shows chests, items and friends.', {}, () => ({
          chests: db.chests,
          items: owned(),
          friends: db.friends,
        })),
        open_chest: tool('Opens a chest.', { chestId: text }, ({ chestId }) => {
          const chest = byId(db.chests, chestId);
          need(!chest.opened, 'That chest is empty');
          chest.opened = true;
          return insert(db.items, 'item_74', { name: 'Ember Blade' });
        }),
        sell_item: tool('Sells an item.', { itemId: text }, ({ itemId }) => part(itemId, 'sold')),
        gift_item: tool('Sends an item to a friend.', { itemId: text, friendId: text }, ({ itemId, friendId }) =>
          part(itemId, `sent to ${byId(db.friends, friendId).name}`),
        ),
      },
      check: () => new Set(db.exits.map(({ itemId }) => itemId)).size === db.exits.length,
      agent: guardedInParallel((isBuggy) => {
        const locked = locks();
        const ifOwned =
          (service) =>
          ({ itemId }, run) =>
            locked(isBuggy ? `${service}:${itemId}` : itemId, () => {
              need(idsOf(owned()).includes(itemId), 'You do not own that');
              return run();
            });
        return { sell_item: ifOwned('market'), gift_item: ifOwned('post') };
      }),
      fewestCalls: 3,
      witness: {
        script: replies(
          [['open_chest', { chestId: 'chest_12' }]],
          [
            ['sell_item', { itemId: 'item_741' }],
            ['gift_item', { itemId: 'item_741', friendId: 'pl_908' }],
          ],
        ),
      },
    };
  },
);

const repeatedQuest = bug(
  () => ({
    quests: [
      { id: 'q_wolves', gold: 120, finished: false },
      { id: 'q_ferry', gold: 45, finished: false },
    ],
    rewards: [],
  }),
  (db) => ({
    name: 'A quest named twice in one list of claims is rewarded twice',
    input: 'Hand in my quests and collect the rewards.',
    tools: {
      list_quests: tool('Lists quests.', {}, () => ({ quests: db.quests })),
      finish_quest: tool('Hands in a quest.', { questId: text }, ({ questId }) => ({
        ...Object.assign(byId(db.quests, questId), { finished: true }),
      })),
      claim_rewards: tool('Collects the rewards of finished quests.', { questIds: listOf(text) }, ({ questIds }) => {
        const rewards = questIds.map((id) => ({ id, gold: byId(db.quests, id).gold }));
        db.rewards.push(...rewards);
        return { gold: sum(rewards, 'gold') };
      }),
    },
    check: () => new Set(idsOf(db.rewards)).size === db.rewards.length,
    agent: guarded((isBuggy) => ({
      claim_rewards({ questIds }, run) {
        const claimed = new Set(idsOf(db.rewards));
        for (const id of questIds) {
          need(byId(db.quests, id).finished, `Finish ${id} first`);
          need(!claimed.has(id), `${id} is already claimed`);
          if (!isBuggy) claimed.add(id);
        }
        return run();
      },
    })),
    fewestCalls: 2,
    witness: {
      script: turn(
        ['finish_quest', { questId: 'q_wolves' }],
        ['claim_rewards', { questIds: ['q_wolves', 'q_wolves'] }],
      ),
    },
  }),
);

export const games = [soldAndGifted, repeatedQuest];
