package main

import (
	"context"
	"os"

	"github.com/urfave/cli/v3"

	"github.com/gplan-dev/gplan/cmd/gplan/internal/view"
	"github.com/gplan-dev/gplan/cmd/gplan/internal/workspace"
	"github.com/gplan-dev/gplan/graph"
)

func stopCommand() *cli.Command {
	return &cli.Command{
		Name: "stop", Usage: "save the graph and its data, then free the device; the next command resumes", ArgsUsage: "[PATH]",
		Flags: []cli.Flag{&cli.DurationFlag{Name: "timeout", Usage: "give a running replay `DURATION` to end, in place of 3s"}, deviceFlag(), jsonFlag()},
		Action: func(ctx context.Context, cmd *cli.Command) error {
			v, err := invoke(cmd, workspace.Stop)
			if err != nil {
				return err
			}
			return v.reportBuffers(ctx, "Stopped, with %s saved.", "written buffer")
		},
	}
}

// reportBuffers sends a request that saves or frees buffers, and says how many or which.
func (v *invocation) reportBuffers(ctx context.Context, format, noun string) error {
	response, err := v.ask(ctx)
	switch {
	case err != nil:
		return err
	case v.json:
		return view.JSON(os.Stdout, struct {
			FormatVersion int             `json:"format_version"`
			Buffers       []graph.Address `json:"buffers"`
		}{1, append([]graph.Address{}, response.Buffers...)})
	case response.Timings == nil && v.Verb == workspace.Stop:
		v.results.Line("No daemon is running.")
	default:
		v.results.Line(format, view.Count(len(response.Buffers), noun))
	}
	return nil
}
