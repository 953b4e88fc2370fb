package cli

import (
	"context"

	"github.com/spf13/cobra"
)

func (a *app) newSetupCommand() *cobra.Command {
	var modelPath string
	command := &cobra.Command{
		Use:   "setup",
		Short: "Download the encoder, and ONNX Runtime if it requires it",
		Long: `Setup downloads what is missing into the user's cache directory, and checks that it loads. Afterwards
no command requires the network for it. The daemons never download.`,
		Example: `  weakstream setup
  weakstream setup --model support.model`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return a.runSetup(command.Context(), modelPath) },
	}
	command.Flags().StringVarP(&modelPath, "model", "m", "", "download the encoder that this model `file` requires")
	a.addEncoderFlag(command.Flags())
	a.addJSONFlag(command)
	return command
}

func (a *app) runSetup(ctx context.Context, modelPath string) error {
	installation, err := a.resources.InstallEncoder(ctx, modelPath)
	if err != nil {
		return err
	}
	return a.writeReport(a.stdout, installation, func(w *reportWriter) {
		if installation.Encoder == "" {
			w.writeLine("%s requires no encoder, so there is nothing to download.", modelPath)
			return
		}
		w.writeLine("%s is ready, on the back end %s.\n  %s", installation.Encoder, installation.Backend, installation.Graph)
		if installation.Runtime != "" {
			w.writeLine("  %s", installation.Runtime)
		}
	})
}
