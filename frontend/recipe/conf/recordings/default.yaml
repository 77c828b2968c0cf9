name: recordings
format: recordings
# Name your array here, or in a file for --config. With none, the delays are found blindly.
array: null
