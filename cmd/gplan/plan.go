package main

import (
	"context"
	"errors"
	"os"

	"github.com/urfave/cli/v3"

	"github.com/gplan-dev/gplan/cmd/gplan/internal/view"
	"github.com/gplan-dev/gplan/cmd/gplan/internal/workspace"
	"github.com/gplan-dev/gplan/plan"
)

func planCommand() *cli.Command {
	return &cli.Command{
		Name: "plan", Usage: "show what apply would do: update in place or rebuild, and why", ArgsUsage: "[PATH]",
		Flags: append(planningFlags(), deviceFlag(), jsonFlag(),
			&cli.StringFlag{Name: "out", TakesFile: true, Usage: "save the plan to `FILE`.gplan, for apply"},
			&cli.BoolFlag{Name: "detailed-exitcode", Usage: "exit with 2 if anything changes"},
			&cli.BoolFlag{Name: "explain", Usage: "also say why neighbouring kernels were not fused"}),
		Action: runPlan,
	}
}

func runPlan(ctx context.Context, cmd *cli.Command) error {
	v, err := invoke(cmd, workspace.Plan)
	if err != nil {
		return err
	}
	v.PlanFile, v.Explain = absolute(cmd.String("out")), cmd.Bool("explain")
	if v.PlanFile == workspace.Pipe {
		return errors.New("a saved plan is a file, not a pipe")
	}
	response, err := v.ask(ctx)
	if err != nil {
		return err
	}
	if v.json {
		err = view.JSON(os.Stdout, struct {
			*plan.Summary
			Unfused []plan.Reason `json:"unfused,omitempty"`
		}{response.Plan, response.Unfused})
	} else {
		v.results.Plan(response.Plan)
		v.results.Unfused(response.Unfused)
	}
	if err == nil && cmd.Bool("detailed-exitcode") && !response.Plan.Empty() {
		return exitCode(2)
	}
	return err
}
