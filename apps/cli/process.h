#pragma once

namespace mpnet::cli {

/// Makes a closed stream, a limit on file size, a file that is cut short while mapped and a lack of
/// memory each end the process with a message.
void prepare_process();

void report_out_of_memory();

}  // namespace mpnet::cli
