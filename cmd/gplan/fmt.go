package main

import (
	"context"
	"os"

	"github.com/urfave/cli/v3"

	"github.com/gplan-dev/gplan/cmd/gplan/internal/view"
	"github.com/gplan-dev/gplan/config"
)

func fmtCommand() *cli.Command {
	return &cli.Command{
		Name: "fmt", Usage: "rewrite configs in the canonical style, and list those that changed", ArgsUsage: "[PATH...]",
		Flags: []cli.Flag{&cli.BoolFlag{Name: "check", Usage: "change nothing, and fail if a file would change"}, jsonFlag()},
		Action: func(_ context.Context, cmd *cli.Command) error {
			return rewriteFiles(cmd, func(path string) ([]string, config.Diagnostics) { return config.Format(path, cmd.Bool("check")) })
		},
	}
}

// paths are the arguments of a command that takes several workspaces.
func paths(cmd *cli.Command) []string {
	if cmd.NArg() == 0 {
		return []string{"."}
	}
	return cmd.Args().Slice()
}

// rewriteFiles runs fmt or compile on each PATH, and lists the files that were not up to date.
func rewriteFiles(cmd *cli.Command, rewrite func(path string) ([]string, config.Diagnostics)) error {
	files, failed := []string{}, false
	for _, path := range paths(cmd) {
		changed, diagnostics := rewrite(path)
		view.NewText(os.Stderr).Diagnostics(diagnostics)
		for _, file := range changed {
			files = append(files, view.Path(file))
		}
		failed = failed || diagnostics.HasErrors() || cmd.Bool("check") && len(changed) > 0
	}
	if cmd.Bool("json") {
		err := view.JSON(os.Stdout, struct {
			FormatVersion int      `json:"format_version"`
			Files         []string `json:"files"`
		}{1, files})
		if err != nil {
			return err
		}
	} else {
		for _, file := range files {
			view.NewText(os.Stdout).Line("%s", file)
		}
	}
	if failed {
		return exitCode(1)
	}
	return nil
}
