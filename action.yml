name: Plan a Composition's change
description: Runs function-rollout plan on a pull request, and keeps one comment with the result up to date.

inputs:
  arguments:
    description: The arguments of plan, apart from --from and --output. They are split at white space, unless it is in quotes.
    required: true
  name:
    description: Tells this plan's comment from those of others in the same pull request.
    default: plan
  command:
    description: A function-rollout that the runner has. By default it is downloaded from the release.
    default: ""
  release:
    description: The tag of that release. By default it is the one that the action is used at.
    default: ${{ github.action_ref }}
  repository:
    description: The repository that has the release. By default it is the action's own.
    default: ${{ github.action_repository }}
  token:
    description: It reads the base branch and the release, and writes the comment. The plan does not get it.
    default: ${{ github.token }}

runs:
  using: composite
  steps:
  - name: Download the command
    if: inputs.command == ''
    shell: bash
    env:
      GH_TOKEN: ${{ inputs.token }}
      RELEASE: ${{ inputs.release }}
      REPOSITORY: ${{ inputs.repository }}
    run: '"$GITHUB_ACTION_PATH/action/download"'
  - name: Check out the base
    uses: actions/checkout@v5
    with:
      ref: ${{ github.event.pull_request.base.sha }}
      path: .function-rollout-base
      token: ${{ inputs.token }}
      persist-credentials: false
  - name: Plan
    id: plan
    shell: bash
    env:
      ARGUMENTS: ${{ inputs.arguments }}
      COMMAND: ${{ inputs.command }}
    run: '"$GITHUB_ACTION_PATH/action/plan"'
  - name: Comment
    # The token of a pull request from a fork can't write. The job's summary has the plan too.
    if: github.event.pull_request.head.repo.full_name == github.repository
    shell: bash
    env:
      GH_TOKEN: ${{ inputs.token }}
      NAME: ${{ inputs.name }}
      PULL_REQUEST: ${{ github.event.pull_request.number }}
    run: '"$GITHUB_ACTION_PATH/action/comment"'
  - name: End as the plan did
    shell: bash
    env:
      CODE: ${{ steps.plan.outputs.code }}
    run: exit "$CODE"
