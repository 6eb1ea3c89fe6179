import { jsonl } from "./support.js";

const json = (value: unknown) => `${JSON.stringify(value, null, 2)}\n`;
const page = (fields: string, text = "") => `---\n${fields}\n---\n\n${text}\n`;
const link = (type: string, id: string) => ({ depends_on_id: id, type });

/** A made-up shop's tasks in each format. `graph` has each ticket's id, state and blockers. */
export const SAMPLES = {
  backlog: {
    path: "backlog",
    counts: [5, 2],
    graph: ["SHOP-1 done", "SHOP-2.1 open", "SHOP-2 held SHOP-1", "SHOP-3 done", "SHOP-4 open SHOP-2 SHOP-3"],
    files: {
      "backlog/config.yml": "project_name: Shop\nstatuses: [To Do, Live]\n",
      "backlog/completed/shop-1 - Stock.md": page("id: SHOP-1\ntitle: Stock\nstatus: To Do"),
      "backlog/tasks/shop-2 - Cart.md": page(
        "id: SHOP-2\ntitle: Fix: the cart, see #9\nassignee: @ann\nlabels: [hotfix]\npriority: High\ndependencies:\n  - task-001",
        "## Acceptance Criteria\n<!-- AC:BEGIN -->\n- [ ] #1 It adds up\n<!-- AC:END -->",
      ),
      "backlog/tasks/shop-2.1 - Totals.md": page("id: SHOP-2.1\ntitle: Totals\nparent_task_id: shop-2"),
      "backlog/tasks/shop-3 - Logo.md": page("id: SHOP-3\ntitle: Logo\nstatus: Live"),
      "backlog/tasks/shop-4 - Pay.md": page("id: SHOP-4\ntitle: Pay\ndependencies: [shop-2, 3]"),
      "backlog/tasks/readme.md": "Tasks go here.\n",
      "backlog/drafts/draft-1 - Coupons.md": page("id: draft-1\ntitle: Coupons"),
    },
  },
  taskmaster: {
    path: ".taskmaster/tasks/tasks.json",
    counts: [4, 1],
    graph: ["1 done", "2 open 1", "3 held 2", "eu-1 cancelled"],
    files: {
      ".taskmaster/docs/prd.txt": "Sell things.\n",
      ".taskmaster/tasks/tasks.json": json({
        master: {
          tasks: [
            { id: 1, title: "Stock", status: "done", subtasks: [{ id: 1, title: "Count", status: "done" }] },
            {
              id: "2",
              title: "Cart",
              priority: "low",
              testStrategy: "It adds up",
              subtasks: [
                { id: 1, title: "Add", status: "done" },
                { id: 2, title: "Remove", details: "One at a time.", dependencies: [1, "1.1"] },
              ],
            },
            { id: 3, title: "Pay", status: "deferred", dependencies: [2.2] },
          ],
        },
        eu: { tasks: [{ id: 1, title: "VAT", status: "cancelled" }] },
      }),
    },
  },
  beads: {
    path: ".beads/issues.jsonl",
    counts: [3, 1],
    graph: ["s-a done", "s-b open s-a", "s-c open"],
    files: {
      ".beads/issues.jsonl": jsonl(
        { id: "s-a", title: "Stock", status: "closed", issue_type: "epic" },
        {
          id: "s-b",
          title: "Cart",
          priority: 0,
          acceptance_criteria: "It adds up",
          dependencies: [link("blocks", "s-a")],
        },
        { id: "s-c", title: "Pay", dependencies: [link("discovered-from", "s-b"), link("parent-child", "s-a")] },
        { id: "s-d", title: "Gone", status: "tombstone" },
        { id: "s-e", title: "Hello", issue_type: "message" },
      ),
    },
  },
  ccpm: {
    path: ".claude/epics/shop",
    counts: [2, 1],
    graph: ["001 done", "002 open 001"],
    files: {
      ".claude/prds/shop.md": page("name: shop", "Sell things."),
      ".claude/epics/shop/epic.md": page("name: shop", "# Epic: Shop\n\nOn the web."),
      ".claude/epics/shop/001.md": page("name: Stock\nstatus: closed\ngithub: https://example.com/o/r/issues/70"),
      ".claude/epics/shop/002.md": page(
        "name: Cart\nstatus: in-progress\ndepends_on: [#70] # first",
        "# Task: Cart\n\n- [ ] It adds up",
      ),
      ".claude/epics/shop/002-analysis.md": page("issue: 2\nname: Cart\nstatus: done"),
      ".claude/epics/shop/github-mapping.md": "Blocked by: nothing\n",
    },
  },
  ralph: {
    path: "scripts/ralph/prd.json",
    counts: [3, 1],
    graph: ["US-1 open US-3", "US-2 done US-3", "US-3 open"],
    files: {
      "scripts/ralph/prd.json": json({
        branchName: "ralph/shop",
        description: "Sell things.",
        userStories: [
          { id: "US-1", title: "Pay", priority: 10, passes: false, acceptanceCriteria: ["It adds up"] },
          { id: "US-2", title: "Logo", priority: "2", passes: true },
          { id: "US-3", title: "Cart", priority: 1, passes: "false" },
        ],
      }),
    },
  },
  "spec-kit": {
    path: "specs/001-shop/tasks.md",
    counts: [5, 2],
    graph: ["phase-1 done", "phase-2 open phase-1", "phase-3 open phase-2"],
    files: {
      "specs/001-shop/spec.md": "# Feature Specification: Shop\n\nSell things.\n",
      "specs/001-shop/tasks.md": `# Tasks: Shop

## Format: \`[ID] [P?] Description\`

- [P] can run in parallel
- [x] is finished

<!--
- [ ] T900 A sample
-->

## Phase 1: Setup

- [X] T001 Count the stock

## Fase 2: Carrito (Priority: P1)

### Tests

- [x] **T003** [P] Test the cart

### Implementation

- [ ] T002 Add a cart
  - [ ] It adds up

\`\`\`md
## Phase 9: Not one
- [ ] T901 An example
\`\`\`

## 第3阶段：支付

- [ ] T004 付款
- [ ] Thank the buyer

## Before merging

- [ ] Every task names a file
`,
    },
  },
  kiro: {
    path: ".kiro/specs/shop/tasks.md",
    counts: [7, 3],
    graph: ["T3 done", "T4 open T3", "T5 open T4"],
    files: {
      ".kiro/specs/shop/requirements.md": "# Requirements Document\n\nSell things.\n",
      ".kiro/specs/shop/tasks.md": `# Implementation Plan

## Tasks

- [x] 3. Stock
  - [x] 3.1 Count
    - _Requirements: 4.1, 5_
  - [ ]* 3.2 Count again

- [-] 4. Cart
- [x] 4.1 Add
- [ ] 4.2 Remove
  - It adds up

- [ ]\\* 5. Pay

## Notes

- [ ] marks what is left
`,
    },
  },
  openspec: {
    path: "openspec/changes/shop/tasks.md",
    counts: [5, 2],
    graph: ["T1 done", "T2 open T1"],
    files: {
      "openspec/changes/shop/proposal.md": "## Why\n\nSell things.\n",
      "openspec/changes/shop/tasks.md": `## 1. Stock
- [x] 1.1 Count
  - [ ] 1.1.1 Count again

## 2. Notes
- [x] 2.1 Add a cart
- [ ] 2.2 Remove from it
- [ ] It adds up
`,
    },
  },
};
